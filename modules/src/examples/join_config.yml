- name: Configure a new k3s server
  kubejoin.cluster.join_config:
    distribution: k3s
    operation: join
    role: server
    node_name: cp2
    node_ip: 198.51.100.12
    server: 198.51.100.11
    token: "{{ credentials.token }}"
    agent_token: "{{ credentials.agent_token | default(omit) }}"
    settings: "{{ credentials.settings }}"
