---
- name: Bring the stand-ins
  ansible.builtin.import_playbook: ../shared/standins.yml

- name: Make a cluster as k3s's installer would, with everything on the command line
  hosts: cp1,w1
  gather_facts: false
  become: true
  serial: 1
  vars:
    lab_unit: "{{ 'k3s' if inventory_hostname == 'cp1' else 'k3s-agent' }}.service"
    lab_arguments:
      cp1: [server, --cluster-init, --disable=traefik, --agent-token, "0123", --node-ip, 198.51.100.11]
      w1: [agent, --server, "https://198.51.100.11:6443", --token, "0123", --node-ip, 198.51.100.21]
  tasks:
    - name: Install k3s
      ansible.builtin.copy:
        src: "{{ kubejoin_binaries_dir }}/k3s"
        dest: /usr/local/bin/k3s
        mode: "0755"

    - name: Write its unit
      ansible.builtin.copy:
        dest: /etc/systemd/system/{{ lab_unit }}
        mode: "0644"
        content: |
          [Service]
          Type=notify
          KillMode=process
          Delegate=yes
          ExecStart=/usr/local/bin/k3s \
          {% for argument in lab_arguments[inventory_hostname] %}
              '{{ argument }}' \
          {% endfor %}

          [Install]
          WantedBy=multi-user.target

    - name: Start it
      ansible.builtin.systemd_service:
        name: "{{ lab_unit }}"
        state: started
        enabled: true

    - name: Wait for its Node
      kubejoin.cluster.wait_node:
        name: "{{ inventory_hostname }}"
        kubeconfig: /var/lib/rancher/k3s/agent/kubelet.kubeconfig
