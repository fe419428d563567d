---
# check.yml runs these tasks too, with a plan that only checks.
- name: Check the inventory and list its servers
  kubejoin.cluster.kube_cluster_plan:
    control_plane_group: "{{ kubejoin_control_plane_group }}"
    worker_group: "{{ kubejoin_worker_group }}"
    before_facts: true
    variables: true
    warn: "{{ not __kubejoin_only_checks }}"
  register: __kubejoin_inventory
  run_once: true

# One include in place of two, since a skipped one would print a line for every host.
- name: Survey the hosts
  ansible.builtin.include_tasks: >-
    {{ 'addresses.yml' if __kubejoin_inventory.lacking_facts or __kubejoin_inventory.outside_limit or __kubejoin_ungrouped
       else 'survey.yml' }}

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
    intent:
      mode: "{{ kubejoin_mode }}"
      network_manifest: "{{ kubejoin_network_manifest is truthy }}"
      kubeconfig: "{{ kubejoin_kubeconfig is truthy }}"
      only_checks: "{{ __kubejoin_only_checks }}"
  register: kubejoin_plan
  run_once: true

- name: Carry the plan out
  block:
    # With a `when` here, Ansible would order the stages by which host answered first.
    - name: List the stages
      ansible.builtin.include_tasks: stage.yml
      loop: "{{ query('kubejoin.cluster.journal') }}"
      loop_control:
        loop_var: __kubejoin_stage
        label: "{{ __kubejoin_stage.title }}"
  always:
    - name: Say what became of each host
      ansible.builtin.import_tasks: stage.yml
      vars:
        __kubejoin_stage: { place: summary, title: Summary, at_once: 0 }
      when: not __kubejoin_only_checks
