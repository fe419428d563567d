---
- name: Save etcd's data and the cluster's keys on the controller
  ansible.builtin.import_playbook: cluster.yml
  vars:
    kubejoin_mode: backup
