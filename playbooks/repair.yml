---
- name: Mend the members of a running cluster, and join nothing
  ansible.builtin.import_playbook: cluster.yml
  vars:
    kubejoin_mode: repair
