---
all:
  vars:
    lab_balancer: true
    kubejoin_distribution: k0s
    kubejoin_binaries_dir: "{{ inventory_dir }}/../../.build/standins"
    kubejoin_probe_timeout: 5
    loadbalancer_apiserver: { address: 198.51.100.100 }

kube_control_plane:
  hosts:
    cp1: { ip: 198.51.100.11, kubejoin_data_dir: /srv/k0s }
    cp2: { ip: 198.51.100.12 }

kube_node:
  hosts:
    cp2:
    w1: { ip: 198.51.100.21 }
