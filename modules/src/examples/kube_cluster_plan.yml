- name: Ask every host
  kubejoin.cluster.kube_node_info:
    servers: [198.51.100.100]
  register: kubejoin_node_info
  ignore_unreachable: true

- name: Decide for all of them
  kubejoin.cluster.kube_cluster_plan:
  run_once: true
  register: plan
