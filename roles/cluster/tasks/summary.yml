---
- name: Summary
  ansible.builtin.debug:
    msg: "{{ lookup('ansible.builtin.template', 'summary.txt.j2') | split | join(' ') }}"
  changed_when: ansible_check_mode and (__kubejoin_founds or __kubejoin_joins)

- name: Fail the hosts that were refused
  ansible.builtin.fail:
    msg: "{{ __kubejoin_verdict.reason }}: {{ __kubejoin_verdict.msg }}. {{ __kubejoin_verdict.hint }}"
  when: __kubejoin_action == 'refuse'
  vars:
    __kubejoin_verdict: "{{ __kubejoin_first_plan.hosts[inventory_hostname] }}"
