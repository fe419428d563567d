---
# What `make demo` forms on a machine whose limits allow no more.
kube_control_plane:
  hosts:
    cp1: { ip: 198.51.100.11 }

kube_node:
  hosts:
    w1: { ip: 198.51.100.21 }
