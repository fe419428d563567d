---
- name: Ready the lab for the stand-ins of k0s, k3s and RKE2
  hosts: localhost
  gather_facts: false
  module_defaults:
    ansible.builtin.command:
      chdir: "{{ playbook_dir }}/../.."
  tasks:
    - name: Build them
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab.standins.build, .build/standins]
      changed_when: true

    - name: Give the nodes the real programs that they run
      ansible.builtin.command:
        argv: "{{ [ansible_playbook_python, '-m', 'lab.standins.equip'] + groups.all | reject('eq', 'localhost') | list }}"
      changed_when: true
