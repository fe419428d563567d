---
- name: Ask the hosts, and let the plan judge those that cannot answer
  ignore_unreachable: true
  module_defaults:
    kubejoin.cluster.kube_node_info:
      distribution: "{{ kubejoin_distribution }}"
      servers: "{{ __kubejoin_inventory.candidates }}"
      ca_cert_hash: "{{ kubejoin_ca_cert_hash }}"
      timeout: "{{ kubejoin_probe_timeout }}"
  block:
    - name: Ask each host whether it is a member
      kubejoin.cluster.kube_node_info:
        wishes:
          node_name: "{{ kube_override_hostname | default('') }}"
          kubernetes_version: "{{ kube_version | default('') if __kubejoin_installs else '' }}"
          kube_controller_manager_bind_address: "{{ kube_controller_manager_bind_address | default('') if __kubejoin_is_control_plane else '' }}"
          kube_scheduler_bind_address: "{{ kube_scheduler_bind_address | default('') if __kubejoin_is_control_plane else '' }}"
      vars:
        __kubejoin_is_control_plane: "{{ inventory_hostname in __kubejoin_control_planes }}"
      register: kubejoin_node_info
      ignore_errors: true

    - name: Ask the control planes outside --limit
      kubejoin.cluster.kube_node_info:
      loop: "{{ __kubejoin_control_planes | reject('in', ansible_play_hosts_all) | list }}"
      delegate_to: "{{ item }}"
      run_once: true
      register: __kubejoin_outsiders
      ignore_errors: true

- name: File their answers with the others
  ansible.builtin.set_fact:
    kubejoin_node_info: "{{ __kubejoin_answer }}"
  loop: "{{ __kubejoin_outsiders.results }}"
  loop_control:
    loop_var: __kubejoin_answer
    label: "{{ __kubejoin_answer.item }}"
  delegate_to: "{{ __kubejoin_answer.item }}"
  delegate_facts: true
  run_once: true

- name: Decide for the whole inventory
  kubejoin.cluster.kube_cluster_plan:
    distribution: "{{ kubejoin_distribution }}"
    control_plane_group: "{{ kubejoin_control_plane_group }}"
    worker_group: "{{ kubejoin_worker_group }}"
    default_version: "{{ __kubejoin_default_version if __kubejoin_installs else omit }}"
    allow_init: "{{ kubejoin_mode == 'cluster' }}"
    ca_cert_hash: "{{ kubejoin_ca_cert_hash }}"
    rejoin: "{{ [] if kubejoin_mode == 'repair' or __kubejoin_asks_again is defined else kubejoin_rejoin }}"
    remove_etcd_members: "{{ [] if __kubejoin_asks_again is defined else kubejoin_remove_etcd_members }}"
    batch_size: "{{ kubejoin_batch_size }}"
    warn: "{{ __kubejoin_only_reports is undefined }}"
  register: kubejoin_plan
  run_once: true
