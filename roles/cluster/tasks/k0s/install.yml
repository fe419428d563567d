---
- name: Have k0s write its unit
  ansible.builtin.command:
    argv: "{{ [__kubejoin_program.stdout] + __kubejoin_node.arguments }}"
  changed_when: true
