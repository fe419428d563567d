- name: Keep this host for the pods that need its GPU
  kubejoin.cluster.kube_node_labels:
    name: "{{ inventory_hostname }}"
    labels:
      node-role.kubernetes.io/gpu: ""
    taints:
      - gpu=true:NoSchedule
  delegate_to: "{{ groups.kube_control_plane[0] }}"
