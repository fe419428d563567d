---
kube_node:
  hosts:
    w2:
      ip: 198.51.100.22
