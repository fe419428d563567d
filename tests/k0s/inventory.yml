---
all:
  vars:
    kubejoin_distribution: k0s
    kubejoin_probe_timeout: 5

kube_control_plane:
  hosts:
    cp1: { ip: 198.51.100.11 }

kube_node:
  hosts:
    w1: { ip: 198.51.100.21 }
