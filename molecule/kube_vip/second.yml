---
kube_control_plane:
  hosts:
    cp2: { ip: 198.51.100.12, ip6: "2001:db8:1::12" }
