---
- name: Give a new host a member's name, in a variable that other hosts cannot read
  hosts: all
  become: true
  gather_facts: false
  vars:
    kube_override_hostname: node-cp1.example.com
  roles:
    - kubejoin.cluster.cluster
