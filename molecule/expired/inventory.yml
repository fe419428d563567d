---
all:
  vars:
    loadbalancer_apiserver_localhost: true
    kubejoin_probe_timeout: 4
kube_control_plane:
  hosts:
    cp1: { ip: 198.51.100.11 }
    cp2: { ip: 198.51.100.12 }
    cp3: { ip: 198.51.100.13 }
kube_node:
  hosts:
    w1: { ip: 198.51.100.21 }
    w2: { ip: 198.51.100.22 }
