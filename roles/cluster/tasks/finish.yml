---
- name: Install the network plugin
  ansible.builtin.include_tasks: network.yml
  when:
    - kubejoin_network_manifest is truthy and kubejoin_mode == 'cluster'
    - inventory_hostname == __kubejoin_leader and not __kubejoin_founds

- name: Wait until the new Nodes are Ready
  kubejoin.cluster.wait_node:
    name: "{{ __kubejoin_node.node_name }}"
    kubeconfig: /etc/kubernetes/kubelet.conf
    allow_missing_network: >-
      {{ kubejoin_network_manifest is falsy and not hostvars[__kubejoin_leader].kubejoin_node_info.ready }}
    timeout: "{{ kubejoin_wait_timeout }}"
  when: (__kubejoin_founds or __kubejoin_joins) and not ansible_check_mode

- name: Hand back a kubeconfig
  when: kubejoin_kubeconfig is truthy and kubejoin_mode == 'cluster'
  run_once: true
  block:
    - name: Read the leader's
      ansible.builtin.slurp:
        src: /etc/kubernetes/admin.conf
      register: __kubejoin_admin_kubeconfig
      delegate_to: "{{ __kubejoin_leader }}"
      no_log: true

    - name: Hand it over
      ansible.builtin.import_tasks: keep_kubeconfig.yml
