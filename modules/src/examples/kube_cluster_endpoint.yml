- name: Move the cluster behind a new balancer
  kubejoin.cluster.kube_cluster_endpoint:
    endpoint: 198.51.100.100:6443
    kube_proxy_batch_size: 10
