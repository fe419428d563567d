---
- name: Bring the stand-ins
  ansible.builtin.import_playbook: ../shared/standins.yml

- name: Begin with a VIP that nobody holds
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Stop the balancer
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, balancer, stop]
        chdir: "{{ playbook_dir }}/../.."
      changed_when: true
