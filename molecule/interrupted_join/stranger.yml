---
kube_node:
  hosts:
    cp4: { ip: 198.51.100.14 }
    w1: { ip: 198.51.100.21 }
