- name: Wait for this host's own Node
  kubejoin.cluster.wait_node:
    name: "{{ inventory_hostname }}"
    kubeconfig: /etc/kubernetes/kubelet.conf
