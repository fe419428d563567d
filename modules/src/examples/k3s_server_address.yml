- name: Repoint the agent if its server is gone
  kubejoin.cluster.k3s_server_address:
    servers: [198.51.100.12, 198.51.100.13]
    backup: true
  register: address

- name: Restart it
  ansible.builtin.systemd_service:
    name: "{{ address.service }}"
    state: restarted
    daemon_reload: true
  when: address is changed
