---
- name: Run k0s reset
  ansible.builtin.command:
    argv: ["{{ __kubejoin_program.stdout }}", reset, "--data-dir={{ kubejoin_node_info.data_dir }}"]
  changed_when: true
