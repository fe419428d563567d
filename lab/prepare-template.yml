---
- name: Prepare the node that prepared nodes are copies of
  hosts: template
  become: true
  gather_facts: false
  tasks:
    - name: Apply the role under test
      ansible.builtin.import_role:
        name: kubejoin.cluster.prepare
