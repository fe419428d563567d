- name: Drain this host's Node
  kubejoin.cluster.kube_drain:
    name: "{{ inventory_hostname }}"
  delegate_to: "{{ groups.kube_control_plane[0] }}"

- name: Uncordon it, unless it was cordoned before
  kubejoin.cluster.kube_drain:
    name: "{{ inventory_hostname }}"
    state: schedulable
  delegate_to: "{{ groups.kube_control_plane[0] }}"
