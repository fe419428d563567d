- name: Repoint the kubelet if its server is gone
  kubejoin.cluster.kubeconfig_server:
    path: /etc/kubernetes/kubelet.conf
    servers: [198.51.100.12, 198.51.100.13]
    backup: true
  notify: Restart the kubelet

- name: Return to the VIP as soon as it answers
  kubejoin.cluster.kubeconfig_server:
    path: /etc/kubernetes/admin.conf
    endpoint: 198.51.100.100
    servers: [198.51.100.11, 198.51.100.12]
