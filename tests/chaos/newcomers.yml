---
kube_control_plane:
  hosts:
    cp3: { ip: 198.51.100.13 }

kube_node:
  hosts:
    w2: { ip: 198.51.100.22 }
