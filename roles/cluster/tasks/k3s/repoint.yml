---
- name: Hold the agent's server against the cluster's
  kubejoin.cluster.k3s_server_address:
    distribution: "{{ kubejoin_distribution }}"
    endpoint: "{{ kubejoin_plan.joins.worker.endpoint }}"
    servers: "{{ kubejoin_plan.joins.worker.servers }}"
    mode: "{{ __kubejoin_endpoint_mode if kubejoin_mode == 'repair' else 'if_unreachable' }}"
    timeout: "{{ kubejoin_probe_timeout }}"
  register: __kubejoin_address
  check_mode: "{{ ansible_check_mode or __kubejoin_only_looks is defined }}"
  diff: "{{ ansible_diff_mode and __kubejoin_only_looks is undefined }}"
  changed_when: __kubejoin_address.changed and __kubejoin_only_looks is undefined
