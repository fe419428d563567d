---
- name: Take the lab down
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove every node and the switch
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, down]
        chdir: "{{ playbook_dir }}/../.."
      changed_when: true
