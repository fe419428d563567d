---
all:
  vars:
    lab_balancer: true
    loadbalancer_apiserver: { address: 198.51.100.100, port: 6443 }
    kubejoin_kubeconfig: ""
    kubejoin_probe_timeout: 4
kube_control_plane:
  hosts:
    cp2: { ip: 198.51.100.12, kube_apiserver_bind_address: 198.51.100.212 }
kube_node:
  hosts:
    w1: { ip: 198.51.100.21 }
