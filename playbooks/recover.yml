---
- name: Bring a cluster back from one control plane, or from a backup
  ansible.builtin.import_playbook: cluster.yml
  vars:
    kubejoin_mode: recover
