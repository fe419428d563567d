---
all:
  vars:
    kubejoin_binaries_dir: "{{ inventory_dir }}/../../.build/standins"
    kubejoin_kubeconfig: ""
    kubejoin_probe_timeout: 4
    loadbalancer_apiserver: { address: 198.51.100.100, port: 6443 }

kube_control_plane:
  hosts:
    cp1: { ip: 198.51.100.11 }

kube_node:
  hosts:
    w1: { ip: 198.51.100.21 }
