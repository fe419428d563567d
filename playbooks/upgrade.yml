---
- name: Upgrade a cluster to kube_version, and apply changed overrides
  ansible.builtin.import_playbook: cluster.yml
  vars:
    kubejoin_mode: upgrade
