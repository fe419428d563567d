---
- name: Put the hosts in the group k8s_cluster, also outside --limit
  ansible.builtin.add_host:
    name: "{{ item }}"
    groups: k8s_cluster
  loop: "{{ __kubejoin_ungrouped }}"
  changed_when: false
