---
# cp1 and w1 are a tutorial's cluster, which prepare.yml makes by hand. The other two are blank.
all:
  vars:
    lab_balancer: true
    loadbalancer_apiserver_localhost: true

kube_control_plane:
  hosts:
    cp1: { ip: 198.51.100.11 }
    cp2: { ip: 198.51.100.12, kube_apiserver_bind_address: 198.51.100.12 }
    cp3: { ip: 198.51.100.13 }

kube_node:
  hosts:
    w1: { ip: 198.51.100.21 }
