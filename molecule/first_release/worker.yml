---
kube_node:
  hosts:
    w1: { ip: 198.51.100.21 }
