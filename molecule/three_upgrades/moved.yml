---
kube_control_plane:
  hosts:
    cp2: { kube_apiserver_bind_address: 198.51.100.212 }
