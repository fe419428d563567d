---
- name: Take the nodes in kubejoin_remove out of the cluster
  ansible.builtin.import_playbook: cluster.yml
  vars:
    kubejoin_mode: remove
