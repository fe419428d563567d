---
# The distribution brings its own network plugin, unless the operator has turned that off.
- name: Wait until the new Nodes are Ready
  kubejoin.cluster.wait_node:
    name: "{{ __kubejoin_node.node_name }}"
    kubeconfig: "{{ __kubejoin_node.kubelet_kubeconfig }}"
    allow_missing_network: true
    timeout: "{{ kubejoin_wait_timeout }}"
  when: (__kubejoin_founds or __kubejoin_joins) and not ansible_check_mode and __kubejoin_node.runs_kubelet

# The leader's own names loopback, so a copy in memory is repointed.
- name: Hand back a kubeconfig
  when: kubejoin_kubeconfig is truthy and kubejoin_mode == 'cluster' and not ansible_check_mode
  run_once: true
  delegate_to: "{{ __kubejoin_leader }}"
  vars:
    __kubejoin_copy: /run/kubejoin-admin.conf
  block:
    - name: Copy the leader's
      ansible.builtin.copy:
        src: >-
          {{ hostvars[__kubejoin_leader].kubejoin_node_info.admin_kubeconfig if kubejoin_distribution == 'k0s'
             else ['/etc/rancher', kubejoin_distribution, kubejoin_distribution ~ '.yaml'] | path_join }}
        dest: "{{ __kubejoin_copy }}"
        remote_src: true
        mode: "0600"
      diff: false
      changed_when: false

    - name: Point it at the cluster
      kubejoin.cluster.kubeconfig_server:
        path: "{{ __kubejoin_copy }}"
        servers: "{{ ([kubejoin_plan.endpoint] if kubejoin_plan.endpoint_ready else []) + kubejoin_plan.servers }}"
        mode: always
        timeout: "{{ kubejoin_probe_timeout }}"
      diff: false
      changed_when: false

    - name: Read it
      ansible.builtin.slurp:
        src: "{{ __kubejoin_copy }}"
      register: __kubejoin_admin_kubeconfig
      no_log: true

    - name: Hand it over
      ansible.builtin.import_tasks: ../keep_kubeconfig.yml
  always:
    - name: Remove the copy
      ansible.builtin.file:
        path: "{{ __kubejoin_copy }}"
        state: absent
      changed_when: false
