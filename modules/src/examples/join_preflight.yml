- name: Check a kubeadm join before it is tried
  kubejoin.cluster.join_preflight:
    server: 198.51.100.100:6443
    token: "{{ credentials.token }}"
    ca_cert_hash: "{{ credentials.ca_cert_hash }}"
    node_name: "{{ inventory_hostname }}"

- name: Check a k0s join, whose token names the server and the CA
  kubejoin.cluster.join_preflight:
    token: "{{ k0s_token }}"
    role: worker
