---
# In check mode, it creates no credential.
- name: Read the cluster's CA
  kubejoin.cluster.join_credentials:
    distribution: "{{ kubejoin_distribution }}"
    timeout: "{{ kubejoin_probe_timeout }}"
  check_mode: true
  diff: false
  changed_when: false
  register: __kubejoin_check_cluster
  delegate_to: "{{ kubejoin_plan.leader }}"
  run_once: true

- name: Collect findings for the report, and fail no host
  ignore_unreachable: true
  block:
    - name: Find the address that each host would join through
      kubejoin.cluster.kube_discovery_address:
        control_plane_group: "{{ kubejoin_control_plane_group }}"
        prefer: "{{ kubejoin_prefer }}"
        probe: true
        ca_cert: "{{ __kubejoin_check_cluster.ca_cert }}"
        timeout: "{{ kubejoin_probe_timeout }}"
      when: kubejoin_distribution == 'kubeadm' and __kubejoin_check_action != 'refuse'
      register: kubejoin_discovery
      failed_when: false

    # The others join on ports of their own, so there this task finds the address too.
    - name: Walk the path of each join
      kubejoin.cluster.join_preflight:
        distribution: "{{ kubejoin_distribution }}"
        role: "{{ __kubejoin_check_role }}"
        server: "{{ __kubejoin_check_servers[0] }}"
        servers: "{{ __kubejoin_check_servers[1:] }}"
        discovery: file
        ca_cert: "{{ __kubejoin_check_cluster.ca_cert }}"
        timeout: "{{ kubejoin_probe_timeout }}"
      when: >-
        (__kubejoin_check_action in ['join', 'rejoin', 'resume_join'] and kubejoin_discovery.url is defined)
        or (kubejoin_distribution != 'kubeadm' and __kubejoin_check_action != 'refuse')
      register: kubejoin_preflight
      failed_when: false

    - name: Ask whether each new host's name is free
      kubejoin.cluster.wait_node:
        name: "{{ kube_override_hostname }}"
        state: vacant
        kubeconfig: "{{ __kubejoin_check_cluster.kubeconfig }}"
        timeout: "{{ kubejoin_probe_timeout }}"
      when: __kubejoin_check_action == 'join'
      delegate_to: "{{ kubejoin_plan.leader }}"
      register: kubejoin_vacancy
      failed_when: false
