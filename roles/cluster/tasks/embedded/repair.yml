---
# All workers look at once, and only those with something to mend queue up. Control planes depend on no other host's address.
- name: Look for what needs mending, and change nothing
  ansible.builtin.include_tasks: "{{ __kubejoin_own_steps }}/repoint.yml"
  when: kubejoin_plan.hosts[inventory_hostname].action == 'keep' and kubejoin_node_info.role == 'worker'
  vars:
    __kubejoin_only_looks: true

- name: Note what was found
  ansible.builtin.set_fact:
    __kubejoin_mends: >-
      {{ __kubejoin_address.server is defined and (kubejoin_mode != 'scale' or __kubejoin_joins)
         and (__kubejoin_address.server != __kubejoin_address.original_server or kubejoin_node_info.restart_pending) }}
    __kubejoin_is_pinned: "{{ __kubejoin_address.pinned | default(false) }}"

- name: List the hosts to mend
  ansible.builtin.set_fact:
    __kubejoin_to_mend: >-
      {{ ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, '__kubejoin_mends'))
         | selectattr(1) | map('first') | list }}
  run_once: true

- name: Mend the workers in batches
  ansible.builtin.include_tasks: mend.yml
  loop: "{{ kubejoin_plan.repair_waves | map('intersect', __kubejoin_to_mend) | select | list }}"
  loop_control:
    loop_var: __kubejoin_wave
