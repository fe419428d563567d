- name: Ask whether this host has joined
  kubejoin.cluster.kube_node_info:
    servers: [198.51.100.11, 198.51.100.12]
  register: node

- name: Join only a blank host
  ansible.builtin.include_tasks: join.yml
  when: node.state == "absent"
