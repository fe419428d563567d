---
- name: Check the inventory and list its servers
  kubejoin.cluster.kube_cluster_plan:
    distribution: "{{ kubejoin_distribution }}"
    control_plane_group: "{{ kubejoin_control_plane_group }}"
    worker_group: "{{ kubejoin_worker_group }}"
    before_facts: true
    variables: true
    warn: "{{ not __kubejoin_only_checks }}"
  register: __kubejoin_inventory
  run_once: true
