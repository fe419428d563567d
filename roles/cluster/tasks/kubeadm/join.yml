---
- name: Find a control plane that is up and belongs to this cluster
  kubejoin.cluster.kube_discovery_address:
    control_plane_group: "{{ kubejoin_control_plane_group }}"
    prefer: "{{ kubejoin_prefer }}"
    probe: true
    ca_cert: "{{ __kubejoin_credentials.ca_cert }}"
    timeout: "{{ kubejoin_probe_timeout }}"
  register: kubejoin_discovery

- name: Join through it
  when: not ansible_check_mode
  environment:
    PATH: "{{ __kubejoin_path }}"
  block:
    # Before a reset, which would be for nothing if the join then failed. The Node's name is waited for below.
    - name: Walk the path of the join
      kubejoin.cluster.join_preflight:
        distribution: kubeadm
        role: "{{ __kubejoin_role }}"
        server: "{{ kubejoin_discovery.url }}"
        discovery: file
        token: "{{ __kubejoin_credentials.token }}"
        ca_cert: "{{ __kubejoin_credentials.ca_cert }}"
        timeout: "{{ kubejoin_probe_timeout }}"

    - name: Start over
      ansible.builtin.include_tasks: reset.yml
      when: __kubejoin_action == 'rejoin'

    - name: Wait until no Ready Node has this host's name
      kubejoin.cluster.wait_node:
        name: "{{ __kubejoin_node.node_name }}"
        state: vacant
        timeout: 90
      when: __kubejoin_action != 'resume_join'
      delegate_to: "{{ __kubejoin_leader }}"

    - name: Configure the join
      ansible.builtin.import_tasks: configure.yml
      vars:
        __kubejoin_file:
          path: "{{ __kubejoin_join_config }}"
          server: "{{ kubejoin_discovery.url }}"
          credentials: "{{ __kubejoin_credentials }}"

    - name: Run kubeadm join
      ansible.builtin.import_tasks: run_join.yml
      when: __kubejoin_action != 'resume_join'

    - name: Take the last step of an interrupted join, which labels and taints a control plane
      ansible.builtin.command:
        argv: [kubeadm, join, phase, control-plane-join, mark-control-plane, --config, "{{ __kubejoin_join_config }}"]
      when: __kubejoin_action == 'resume_join' and __kubejoin_role == 'control_plane'
      changed_when: true

    - name: See the join through
      ansible.builtin.import_tasks: confirm.yml
  always:
    - name: Remove the credentials from the host
      ansible.builtin.file:
        path: "{{ __kubejoin_secrets_dir }}"
        state: absent
