- name: Check the ports that a new control plane needs
  kubejoin.cluster.kube_port_check:
    role: control_plane
    peers:
      - { name: cp1, address: 198.51.100.11, role: control_plane, up: true }
      - { name: w1, address: 198.51.100.21, role: worker, up: true }
