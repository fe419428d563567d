---
# A host that cannot be reached is the plan's business, so it stays in the play.
- name: Find the default route of a host that has no `ip`
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", network]
  when:
    - __kubejoin_control_planes is truthy and ansible_facts.default_ipv4 is undefined
    - >-
      (ipv4_stack | default(true) | bool and not ip | default(''))
      or ((ipv6_stack | default(false) | bool or not ipv4_stack | default(true) | bool) and not ip6 | default(''))
  ignore_unreachable: true

- name: Find the default route of such a control plane outside --limit
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", network]
  loop: "{{ __kubejoin_control_planes | reject('in', ansible_play_hosts_all) | list }}"
  when: not hostvars[item]['ip' if ipv4_stack | default(true) | bool else 'ip6'] | default('')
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

- name: Check the inventory and list its servers
  kubejoin.cluster.kube_cluster_plan:
    control_plane_group: "{{ kubejoin_control_plane_group }}"
    worker_group: "{{ kubejoin_worker_group }}"
    variables: true
    warn: "{{ __kubejoin_only_reports is undefined }}"
  register: __kubejoin_inventory
  run_once: true
