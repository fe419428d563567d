- name: Join through a controller if the token's VIP is not up
  kubejoin.cluster.join_token_rewrite:
    path: /etc/k0s/k0stoken
    role: controller
    servers: [198.51.100.11, 198.51.100.12]

- name: Point a join command at another control plane
  kubejoin.cluster.join_token_rewrite:
    token: "{{ printed_join_command.stdout }}"
    servers: 198.51.100.12
    mode: always
  register: join_command
