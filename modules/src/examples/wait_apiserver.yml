- name: Wait for the balancer
  kubejoin.cluster.wait_apiserver:
    url: 198.51.100.100:6443
    ca_cert: /etc/kubernetes/pki/ca.crt
    successes: 3

- name: Wait for all three components of this control plane
  kubejoin.cluster.wait_apiserver:
    components: true
    kubeconfig: /etc/kubernetes/admin.conf
