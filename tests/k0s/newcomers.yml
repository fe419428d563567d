---
# The controller has no settings of its own, so it must take over those that k0sctl gave the first.
kube_control_plane:
  hosts:
    cp2: { ip: 198.51.100.12, kubejoin_distribution_config: {} }

kube_node:
  hosts:
    w2: { ip: 198.51.100.22 }
