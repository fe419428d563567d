---
all:
  vars:
    kubejoin_distribution: k0s
    kubejoin_binaries_dir: "{{ inventory_dir }}/../../.build/standins"

kube_control_plane:
  hosts:
    cp1: { ip: 198.51.100.11 }

kube_node:
  hosts:
    w1: { ip: 198.51.100.21 }
