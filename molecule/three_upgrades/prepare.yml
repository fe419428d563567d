---
- name: Install the worker's programs as upstream's guide does
  hosts: w1
  gather_facts: false
  become: true
  tasks:
    - name: Make a repository for each release, and install from the first
      ansible.builtin.script: repositories.sh {{ kubejoin_release_url }} 1.31.4 1.32.3 1.33.4 1.34.3
      changed_when: true
