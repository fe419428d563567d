---
all:
  vars:
    kubejoin_distribution: k0s
    kubejoin_probe_timeout: 5
    # A saved copy would be replaced after each restart of k0s, which makes a new admin.conf, and count as a change.
    kubejoin_kubeconfig: ""

kube_control_plane:
  hosts:
    cp1: { ip: 198.51.100.11 }

kube_node:
  hosts:
    w1: { ip: 198.51.100.21 }
