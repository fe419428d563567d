---
- name: Hold the kubeconfigs' servers against the cluster's
  kubejoin.cluster.kubeconfig_server:
    path: "{{ item }}"
    endpoint: "{{ kubejoin_plan.endpoint }}"
    servers: "{{ kubejoin_plan.servers }}"
    mode: "{{ __kubejoin_endpoint_mode if kubejoin_mode == 'repair' else 'if_unreachable' }}"
    timeout: "{{ kubejoin_probe_timeout }}"
  loop: "{{ kubejoin_node_info.kubeconfigs }}"
  register: __kubejoin_kubeconfigs
  changed_when: __kubejoin_kubeconfigs.changed and __kubejoin_only_looks is undefined
