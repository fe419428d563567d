---
- name: Add hosts to a running cluster, and leave its members alone
  ansible.builtin.import_playbook: cluster.yml
  vars:
    kubejoin_mode: scale
