---
- name: Summary
  ansible.builtin.debug:
    msg: "{{ lookup('ansible.builtin.template', 'summary.txt.j2') | split | join(' ') }}"
  changed_when: ansible_check_mode and (__kubejoin_founds or __kubejoin_joins)

# A host can also be refused when it is asked again, and with no leader the members were not looked after.
- name: Fail the hosts that were refused
  ansible.builtin.fail:
    msg: "{{ __kubejoin_verdict.reason }}: {{ __kubejoin_verdict.msg }}. {{ __kubejoin_verdict.hint }}"
  when: __kubejoin_verdict is truthy
  vars:
    __kubejoin_verdict: >-
      {{ [__kubejoin_first_plan.hosts[inventory_hostname], kubejoin_plan.hosts[inventory_hostname]]
         | selectattr('action', 'eq', 'refuse') | first | default(kubejoin_plan.leaderless) }}
