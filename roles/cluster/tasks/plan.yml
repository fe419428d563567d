---
# Where there is nothing to find out, one host skips it for all.
- name: Find out what the inventory leaves open
  ansible.builtin.include_tasks: addresses.yml
  when: __kubejoin_leaves_something_open
  run_once: "{{ not __kubejoin_leaves_something_open }}"

- name: Survey the hosts
  ansible.builtin.import_tasks: survey.yml

- name: Plan for the whole inventory
  kubejoin.cluster.kube_cluster_plan:
    distribution: "{{ kubejoin_distribution }}"
    control_plane_group: "{{ kubejoin_control_plane_group }}"
    worker_group: "{{ kubejoin_worker_group }}"
    default_version: "{{ __kubejoin_default_version if __kubejoin_installs else omit }}"
    ca_cert_hash: "{{ kubejoin_ca_cert_hash }}"
    rejoin: "{{ kubejoin_rejoin }}"
    remove_etcd_members: "{{ kubejoin_remove_etcd_members }}"
    batch_size: "{{ kubejoin_batch_size }}"
    warn: "{{ not __kubejoin_only_checks }}"
    settings:
      supplementary_addresses_in_ssl_keys: "{{ supplementary_addresses_in_ssl_keys }}"
      loadbalancer_apiserver_type: "{{ loadbalancer_apiserver_type | default('') }}"
      loadbalancer_apiserver_port: "{{ loadbalancer_apiserver_port | default('') }}"
      kubejoin_remove: "{{ kubejoin_remove }}"
      kubejoin_destroy: "{{ kubejoin_destroy }}"
      kubejoin_renew_days: "{{ kubejoin_renew_days }}"
      kubejoin_recover_from: "{{ kubejoin_recover_from }}"
      kubejoin_snapshot: "{{ kubejoin_snapshot }}"
      kubejoin_roll_back: "{{ kubejoin_roll_back }}"
      kubejoin_max_unavailable: "{{ kubejoin_max_unavailable }}"
      inventory_sources: "{{ ansible_inventory_sources }}"
    intent:
      mode: "{{ kubejoin_mode }}"
      network_manifest: "{{ kubejoin_network_manifest is truthy }}"
      kubeconfig: "{{ kubejoin_kubeconfig is truthy }}"
      only_checks: "{{ __kubejoin_only_checks }}"
      is_second: "{{ __kubejoin_is_second }}"
  register: kubejoin_plan
  run_once: true
