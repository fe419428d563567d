---
kube_control_plane:
  hosts:
    cp1: { ip: 198.51.100.11, kube_apiserver_bind_address: 198.51.100.11 }
    cp2: { ip: 198.51.100.12, lab_bare: true }
