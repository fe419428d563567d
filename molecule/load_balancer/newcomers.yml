---
kube_control_plane:
  hosts:
    cp4: { ip: 198.51.100.14 }

kube_node:
  hosts:
    # With no `ip`, its address comes from facts.
    w2:
