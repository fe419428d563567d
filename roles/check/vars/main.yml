---
__kubejoin_check_action: "{{ kubejoin_plan.hosts[inventory_hostname].action }}"
__kubejoin_check_role: "{{ kubejoin_plan.hosts[inventory_hostname].role }}"
__kubejoin_check_servers: >-
  {{ [kubejoin_discovery.url] if kubejoin_distribution == 'kubeadm' else kubejoin_plan.joins[__kubejoin_check_role].candidates }}
__kubejoin_check_cluster_runs: >-
  {{ kubejoin_plan.leader is truthy and kubejoin_plan.hosts[kubejoin_plan.leader].action not in ['init', 'reinit', 'resume_init'] }}
__kubejoin_check_prefer: "{{ kubejoin_prefer if kubejoin_distribution == 'kubeadm' else 'load_balancer' }}"
