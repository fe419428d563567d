---
- name: Read the configured options of ssh
  ansible.builtin.set_fact:
    __kubejoin_ssh_args: "{{ lookup('ansible.builtin.config', 'ssh_args', plugin_type='connection', plugin_name='ssh') }}"
    __kubejoin_silent: []
  vars:
    # Or the lookup would give this host's own.
    ansible_ssh_args: null
  run_once: true

# Not a loop on the task itself, whose item the connection's variables cannot see.
- name: Find the control planes that do not answer
  ansible.builtin.include_tasks: reach.yml
  loop: "{{ __kubejoin_control_planes }}"
  loop_control:
    loop_var: __kubejoin_peer
  run_once: true

# Kubespray decides what an unreachable host means, and may have yet to install Python.
- name: Ask all the others, also outside --limit
  run_once: true
  ignore_unreachable: true
  block:
    - name: Find its addresses
      ansible.builtin.setup:
        gather_subset: ["!all", "!min", network]
      loop: "{{ __kubejoin_control_planes | reject('in', __kubejoin_silent) | list }}"
      when: hostvars[item].ansible_facts.default_ipv4 is undefined
      delegate_to: "{{ item }}"
      delegate_facts: true
      failed_when: false

    - name: Ask whether it is a member
      kubejoin.cluster.kube_node_info:
        data_dir: "{{ kube_config_dir }}"
      loop: "{{ __kubejoin_control_planes | reject('in', __kubejoin_silent) | list }}"
      delegate_to: "{{ item }}"
      register: __kubejoin_answers
      failed_when: false

- name: Sum the control planes up
  ansible.builtin.set_fact:
    __kubejoin_survey:
      # Kubespray's own test. It would run `kubeadm init` on a host that has kept only its etcd.
      blank: "{{ __kubejoin_answered | rejectattr('kubelet_configured') | map(attribute='item') | list }}"
      joined: "{{ __kubejoin_answered | selectattr('state', 'in', ['member', 'unknown']) | map(attribute='item') | list }}"
      etcd_members: "{{ __kubejoin_answered | map(attribute='etcd_members', default=[]) | flatten }}"
      binds_controller_manager: "{{ __kubejoin_variables | select('contains', 'kube_controller_manager_bind_address') | list is truthy }}"
      binds_scheduler: "{{ __kubejoin_variables | select('contains', 'kube_scheduler_bind_address') | list is truthy }}"
  vars:
    __kubejoin_answered: "{{ __kubejoin_answers.results | selectattr('state', 'defined') | list }}"
    # Only their names, so that none is evaluated.
    __kubejoin_variables: "{{ __kubejoin_control_planes | map('extract', hostvars) | map('list') | list }}"
  run_once: true

- name: Look for manifests that hold another host's address
  kubejoin.cluster.kube_bind_address:
    kube_apiserver_bind_address: "::"
    kube_controller_manager_bind_address: "::"
    kube_scheduler_bind_address: "::"
    manifests_dir: "{{ kube_manifest_dir }}"
    only_inherited: true
  when: inventory_hostname in __kubejoin_survey.joined
  check_mode: true
  diff: false
  changed_when: false
  failed_when: false
  register: __kubejoin_manifests
