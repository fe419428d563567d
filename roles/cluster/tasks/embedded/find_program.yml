---
- name: Find the program
  ansible.builtin.command:
    argv: [sh, -c, 'command -v "$0"', "{{ kubejoin_distribution }}"]
  environment:
    PATH: "{{ __kubejoin_path }}:/opt/rke2/bin"
  register: __kubejoin_program
  changed_when: false
  failed_when: false
  check_mode: false
