---
- name: Boot the hosts of the scenario's inventory
  hosts: localhost
  gather_facts: false
  vars:
    lab_command: ["{{ ansible_playbook_python }}", -m, lab]
    lab_hosts: "{{ groups.all | reject('eq', 'localhost') | list }}"
    lab_first_host: "{{ hostvars[lab_hosts | first] }}"
  module_defaults:
    ansible.builtin.command:
      chdir: "{{ playbook_dir }}/../.."
  tasks:
    - name: Remove what an interrupted run left
      ansible.builtin.command:
        argv: "{{ lab_command + ['down'] }}"
      changed_when: true

    - name: Boot the nodes
      ansible.builtin.command:
        cmd: >-
          {{ lab_command | map('quote') | join(' ') }} up
          {% if lab_first_host.kube_version is defined %} --kubernetes {{ lab_first_host.kube_version }} {% endif %}
          {% if lab_first_host.lab_balancer | default(false) %} lb {% endif %}
          {% for host in lab_hosts if not hostvars[host].lab_off | default(false) %}
          {{ host }}{{ ':bare' if hostvars[host].lab_bare | default(false) else '' }}
          {% endfor %}
      changed_when: true
