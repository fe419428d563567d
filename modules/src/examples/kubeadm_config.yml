- name: Write the configuration for a new cluster
  kubejoin.cluster.kubeadm_config:
    operation: init
    role: control_plane
    path: /root/kubeadm.yaml
    pod_subnet: 203.0.113.0/25
    overrides:
      KubeletConfiguration: {maxPods: 50}

- name: Write the configuration for a worker's join
  kubejoin.cluster.kubeadm_config:
    operation: join
    role: worker
    path: /run/kubeadm.yaml
    server: "{{ discovery.url }}"
    ca_cert: "{{ credentials.ca_cert }}"
    token: "{{ credentials.token }}"
