---
kube_control_plane:
  hosts:
    cp2: { ip: 198.51.100.12 }

kube_node:
  hosts:
    w2: { ip: 198.51.100.22 }
