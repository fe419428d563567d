- name: Create the credentials for a control plane
  kubejoin.cluster.join_credentials:
    role: control_plane
    ttl: 10m
  delegate_to: cp1
  register: credentials

- name: Revoke them
  kubejoin.cluster.join_credentials:
    state: absent
    token: "{{ credentials.token_id }}"
  delegate_to: cp1
