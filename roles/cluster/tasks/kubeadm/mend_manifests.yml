---
# Where the inventory names no address, an inherited one gives way to kubeadm's default.
- name: Hold the manifests' addresses against this host's own
  kubejoin.cluster.kube_bind_address:
    kube_apiserver_bind_address: "{{ kube_apiserver_bind_address | default('0.0.0.0', true) }}"
    kube_controller_manager_bind_address: "{{ kube_controller_manager_bind_address | default('127.0.0.1', true) }}"
    kube_scheduler_bind_address: "{{ kube_scheduler_bind_address | default('127.0.0.1', true) }}"
    manifests_dir: /etc/kubernetes/manifests
    only_inherited: true
    other_control_planes: "{{ kubejoin_plan.hosts[inventory_hostname].other_control_planes | default([]) }}"
  when: kubejoin_node_info.role == 'control_plane' or (__kubejoin_joins and __kubejoin_role == 'control_plane')
  register: __kubejoin_manifests
  changed_when: __kubejoin_manifests.changed and __kubejoin_only_looks is undefined
