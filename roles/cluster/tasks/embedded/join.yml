---
# In check mode k0s has made no token.
- name: Find a control plane that is up and belongs to this cluster
  kubejoin.cluster.join_token_rewrite:
    distribution: "{{ kubejoin_distribution }}"
    role: "{{ __kubejoin_role }}"
    token: "{{ __kubejoin_credentials.token }}"
    server: "{{ omit if kubejoin_distribution == 'k0s' else kubejoin_plan.joins[__kubejoin_role].candidates[0] }}"
    servers: "{{ kubejoin_plan.joins[__kubejoin_role].servers }}"
    timeout: "{{ kubejoin_probe_timeout }}"
  when: __kubejoin_credentials.token is defined
  register: __kubejoin_route
  # A new control plane takes joins a moment after its API server is ready.
  until: __kubejoin_route is not failed or not __kubejoin_is_new_cluster
  retries: 5
  delay: 2

- name: Check what would make the join fail, before anything is reset
  kubejoin.cluster.join_preflight:
    distribution: "{{ kubejoin_distribution }}"
    role: "{{ __kubejoin_role }}"
    token: "{{ __kubejoin_route.token }}"
    server: "{{ __kubejoin_route.server }}"
    ca_cert: "{{ __kubejoin_credentials.ca_cert }}"
    timeout: "{{ kubejoin_probe_timeout }}"
  when: __kubejoin_credentials.token is defined

- name: Join through it
  when: not ansible_check_mode
  block:
    - name: Start over
      ansible.builtin.include_tasks: reset.yml
      when: __kubejoin_action == 'rejoin'

    - name: Take over the name of a host that is gone
      when: __kubejoin_action != 'resume_join' and __kubejoin_node.runs_kubelet
      delegate_to: "{{ __kubejoin_leader }}"
      block:
        - name: Wait until no Ready Node has this host's name
          kubejoin.cluster.wait_node:
            name: "{{ __kubejoin_node.node_name }}"
            state: vacant
            kubeconfig: "{{ __kubejoin_credentials.kubeconfig }}"
            timeout: 90

        - name: Revoke the password that ties the name to that host
          kubejoin.cluster.join_credentials:
            distribution: "{{ kubejoin_distribution }}"
            state: absent
            node_name: "{{ __kubejoin_node.node_name }}"
          when: kubejoin_distribution != 'k0s'

    - name: Configure the join
      ansible.builtin.import_tasks: configure.yml
      vars:
        __kubejoin_operation: join

    - name: Start the node
      ansible.builtin.import_tasks: start.yml
