---
__kubejoin_default_version: 1.34.3
__kubejoin_installs: "{{ kubejoin_distribution == 'kubeadm' and kubejoin_prepare | bool }}"
__kubejoin_is_control_plane: "{{ kubejoin_control_plane_group in group_names }}"
__kubejoin_only_checks: false
__kubejoin_is_second: false
__kubejoin_is_thorough: "{{ __kubejoin_only_checks or kubejoin_mode in ['remove', 'upgrade'] }}"
__kubejoin_leaves_something_open: >-
  {{ (__kubejoin_inventory.lacking_facts | default([]) or __kubejoin_inventory.outside_limit | default([]) or __kubejoin_ungrouped) is truthy }}
__kubejoin_sample_variables: "{{ inventory_dir | default('.', true) }}/group_vars/k8s_cluster"
__kubejoin_ungrouped: >-
  {{ (groups[kubejoin_control_plane_group] | default([]) + groups[kubejoin_worker_group] | default([])) | unique | list
     if 'k8s_cluster' not in groups and (__kubejoin_sample_variables is exists or (__kubejoin_sample_variables ~ '.yml') is exists)
     else [] }}
