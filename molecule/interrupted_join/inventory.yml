---
# With one control plane, a mistake with the second costs the quorum.
kube_control_plane:
  hosts:
    cp1: { ip: 198.51.100.11 }
