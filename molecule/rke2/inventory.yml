---
all:
  vars:
    kubejoin_distribution: rke2
    kubejoin_binaries_dir: "{{ inventory_dir }}/../../.build/standins"
    kubejoin_data_dir: /srv/cluster

kube_control_plane:
  hosts:
    cp1: { ip: 198.51.100.11 }
    cp2: { ip: 198.51.100.12 }
    cp3: { ip: 198.51.100.13 }

kube_node:
  hosts:
    w1: { ip: 198.51.100.21 }
