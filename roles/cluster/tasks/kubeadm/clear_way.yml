---
- name: Remove the stale etcd members that the operator named
  kubejoin.cluster.kube_etcd_member:
    remove: "{{ item }}"
  loop: "{{ kubejoin_plan.etcd_removals }}"
  delegate_to: "{{ __kubejoin_leader }}"
  run_once: true

# kube-proxy is restarted later, once the kubelets can hear of it.
- name: Put the endpoint on record
  kubejoin.cluster.kube_cluster_endpoint:
    endpoint: "{{ kubejoin_plan.endpoint }}"
    mode: "{{ __kubejoin_endpoint_mode }}"
  when: kubejoin_plan.endpoint_ready and __kubejoin_tends_cluster
  delegate_to: "{{ __kubejoin_leader }}"
  run_once: true
