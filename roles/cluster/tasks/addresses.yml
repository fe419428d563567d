---
# What precedes the survey if the inventory leaves something to be found out, or the run has --limit.
- name: Read what Kubespray's sample inventory keeps for a group that it does not declare
  ansible.builtin.import_tasks: groups.yml

- name: Find the default route of a host that has no `ip`
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", network]
  when: inventory_hostname in __kubejoin_inventory.lacking_facts
  ignore_unreachable: true

- name: Find the default route of such a control plane outside --limit
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", network]
  loop: "{{ __kubejoin_inventory.outside_limit | select('in', __kubejoin_inventory.lacking_facts) | list }}"
  delegate_to: "{{ item }}"
  delegate_facts: true
  run_once: true
  register: __kubejoin_routes
  ignore_unreachable: true
  ignore_errors: true # Or else `run_once` ends the play at a host that is down.

# Ansible drops the facts of a whole loop if one host did not answer.
- name: Keep the routes of those that answered
  ansible.builtin.set_fact:
    ansible_default_ipv4: "{{ item.ansible_facts.ansible_default_ipv4 | default({}) }}"
    ansible_default_ipv6: "{{ item.ansible_facts.ansible_default_ipv6 | default({}) }}"
  loop: "{{ __kubejoin_routes.results | selectattr('ansible_facts.ansible_interfaces', 'defined') | list }}"
  loop_control:
    label: "{{ item.item }}"
  when: __kubejoin_routes is unreachable or __kubejoin_routes is failed
  delegate_to: "{{ item.item }}"
  delegate_facts: true
  run_once: true

- name: List the servers again
  kubejoin.cluster.kube_cluster_plan:
    distribution: "{{ kubejoin_distribution }}"
    control_plane_group: "{{ kubejoin_control_plane_group }}"
    worker_group: "{{ kubejoin_worker_group }}"
    variables: true
    warn: "{{ not __kubejoin_only_checks }}"
  register: __kubejoin_inventory
  run_once: true

- name: Ask the control planes outside --limit
  kubejoin.cluster.kube_node_info:
    distribution: "{{ kubejoin_distribution }}"
    servers: "{{ __kubejoin_inventory.candidates }}"
    ca_cert_hash: "{{ kubejoin_ca_cert_hash }}"
    timeout: "{{ kubejoin_probe_timeout }}"
    thorough: "{{ __kubejoin_is_thorough }}"
  loop: "{{ __kubejoin_inventory.outside_limit }}"
  delegate_to: "{{ item }}"
  run_once: true
  register: __kubejoin_outsiders
  ignore_unreachable: true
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
