---
all:
  vars:
    kubejoin_distribution: k3s
    kubejoin_binaries_dir: "{{ inventory_dir }}/../../.build/standins/1.33.4"
    kubejoin_kubeconfig: ""
    kubejoin_probe_timeout: 4

kube_control_plane:
  hosts:
    cp1: { ip: 198.51.100.11 }
    cp2:
      ip: 198.51.100.12
      node_labels: { rack: 2 }
      node_taints: [edge=yes:NoSchedule]
    cp3: { ip: 198.51.100.13 }

kube_node:
  hosts:
    w1:
      ip: 198.51.100.21
      node_labels:
        node-role.kubernetes.io/worker: ""
        rack: 7
      node_taints: [spot=true:PreferNoSchedule]
