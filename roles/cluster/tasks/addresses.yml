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
  ignore_unreachable: true

- name: Check the inventory and list its servers
  kubejoin.cluster.kube_cluster_plan:
    control_plane_group: "{{ kubejoin_control_plane_group }}"
    worker_group: "{{ kubejoin_worker_group }}"
    variables: true
    warn: "{{ __kubejoin_only_reports is undefined }}"
  register: __kubejoin_inventory
  run_once: true
