---
# w1's programs come from held packages. cp2's API server will have moved off the address that kubeadm remembers.
all:
  vars:
    lab_balancer: true
    loadbalancer_apiserver_localhost: true
    kube_version: 1.31.4
    kubejoin_kubeconfig: ""
kube_control_plane:
  hosts:
    cp1: { ip: 198.51.100.11, kube_scheduler_bind_address: 198.51.100.11 }
    cp2: { ip: 198.51.100.12 }
kube_node:
  hosts:
    w1: { ip: 198.51.100.21 }
