---
- name: Remove the stale etcd members that the operator named
  kubejoin.cluster.kube_etcd_member:
    distribution: "{{ kubejoin_distribution }}"
    remove: "{{ item }}"
  environment:
    PATH: "{{ __kubejoin_path }}"
  loop: "{{ kubejoin_plan.etcd_removals }}"
  delegate_to: "{{ __kubejoin_leader }}"
  run_once: true
