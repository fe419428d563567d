---
# k0s, k3s and RKE2 each embed all of Kubernetes in one service, so they share the steps in embedded/.
__kubejoin_is_kubeadm: "{{ kubejoin_distribution == 'kubeadm' }}"
__kubejoin_steps: "{{ 'kubeadm' if kubejoin_distribution == 'kubeadm' else 'embedded' }}"
__kubejoin_own_steps: "{{ role_path }}/tasks/{{ 'k3s' if kubejoin_distribution == 'rke2' else kubejoin_distribution }}"

__kubejoin_planned: "{{ __kubejoin_first_plan.hosts[inventory_hostname] }}"
__kubejoin_action: "{{ __kubejoin_planned.action }}"
__kubejoin_role: "{{ __kubejoin_planned.role }}"
__kubejoin_leader: "{{ kubejoin_plan.leader }}"
__kubejoin_founds: "{{ __kubejoin_action in ['init', 'reinit', 'resume_init'] }}"
__kubejoin_joins: "{{ __kubejoin_action in ['join', 'rejoin', 'resume_join'] and kubejoin_mode != 'repair' }}"
__kubejoin_is_new_cluster: >-
  {{ __kubejoin_first_plan.leader is truthy
     and __kubejoin_first_plan.hosts[__kubejoin_first_plan.leader].action in ['init', 'reinit', 'resume_init'] }}
# Settings of the whole cluster are no business of a run that adds hosts, or that leaves some out.
__kubejoin_tends_cluster: "{{ kubejoin_mode != 'scale' and __kubejoin_leader in ansible_play_hosts and kubejoin_plan.whole_cluster }}"
# Only an endpoint that the inventory names outranks another server that works.
__kubejoin_endpoint_mode: "{{ 'always' if kubejoin_plan.shared_endpoint else 'if_unreachable' }}"

__kubejoin_installs: "{{ __kubejoin_is_kubeadm and kubejoin_prepare | bool }}"
__kubejoin_copies_program: "{{ kubejoin_prepare | bool and kubejoin_binaries_dir | default('') is truthy }}"
__kubejoin_default_version: 1.34.3
__kubejoin_cri_socket: "{{ cri_socket | default(kubejoin_host_plan.cri_socket | default('', true), true) }}"
# What the role `prepare` is told.
# Within that role, `kube_version` is never unset. The survey has it as it was written, with any suffix.
__kubejoin_prepare_version: "{{ kubejoin_node_info.wishes.kubernetes_version or __kubejoin_planned.kubernetes_version }}"
__kubejoin_prepare_direct: >-
  {{ [kubejoin_plan.candidates, [kubejoin_plan.endpoint] | select | list] | flatten | map('urlsplit', 'hostname') | list
     + __kubejoin_first_plan.peers | map(attribute='address') | map('string') | list
     + [kube_pods_subnet, kube_service_addresses, kube_pods_subnet_ipv6, kube_service_addresses_ipv6] | flatten
     + ['.svc', '.' ~ dns_domain] }}

__kubejoin_control_planes: "{{ groups[kubejoin_control_plane_group] | default([]) }}"
__kubejoin_path: "{{ bin_dir }}:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
__kubejoin_state_dir: /etc/kubernetes/kubejoin
__kubejoin_unfinished_mark: /etc/kubernetes/pki/kubejoin-unfinished
__kubejoin_kept_dir: "{{ __kubejoin_state_dir }}/kept"
__kubejoin_init_config: "{{ __kubejoin_state_dir }}/init.yaml"
# In memory, so that no secret outlives a power cut.
__kubejoin_secrets_dir: /run/kubejoin-join
__kubejoin_join_config: "{{ __kubejoin_secrets_dir }}/join.yaml"
