---
- name: Boot the hosts of the scenario's inventory
  hosts: localhost
  gather_facts: false
  vars:
    lab_command: ["{{ ansible_playbook_python }}", -m, lab]
    lab_hosts: "{{ groups.all | reject('eq', 'localhost') | list }}"
    lab_first_host: "{{ hostvars[lab_hosts | first] }}"
    lab_is_off: "{{ lab_hosts | map('extract', hostvars, 'lab_off') | map('default', false) }}"
    lab_booted_hosts: "{{ lab_hosts | zip(lab_is_off) | rejectattr(1) | map('first') }}"
  module_defaults:
    ansible.builtin.command:
      chdir: "{{ playbook_dir }}/../.."
  tasks:
    - name: Remove what an interrupted run left
      ansible.builtin.command:
        argv: "{{ lab_command + ['down'] }}"
      changed_when: true

    - name: Boot the nodes of each release of Debian
      ansible.builtin.command:
        cmd: >-
          {{ lab_command | map('quote') | join(' ') }} up --debian {{ item }}
          {% if lab_first_host.kube_version is defined %} --kubernetes {{ lab_first_host.kube_version }} {% endif %}
          {% if lab_first_host.lab_ipv6_only | default(false) %} --ipv6-only {% endif %}
          {% if lab_first_host.lab_dual_stack | default(false) %} --dual-stack {% endif %}
          {% if lab_first_host.lab_balancer | default(false) %} lb {% endif %}
          {% for host in lab_booted_hosts if hostvars[host].lab_debian | default(12) | int == item %}
          {{ host }}{{ ':bare' if hostvars[host].lab_bare | default(false) else '' }}
          {% endfor %}
      loop: "{{ lab_booted_hosts | map('extract', hostvars, 'lab_debian') | map('default', 12) | map('int') | unique }}"
      changed_when: true

- name: Give the hosts the files that an operator would have put there
  hosts: all
  gather_facts: false
  become: true
  tasks:
    - name: Copy them
      ansible.builtin.copy:
        src: "{{ lab_files }}/"
        dest: /
        mode: "0644"
        directory_mode: "0755"
      when: lab_files is defined
