---
- name: Check that this is a checkout of Kubespray
  ansible.builtin.assert:
    that:
      - (kubejoin_kubespray_dir | realpath ~ '/roles/kubespray_defaults') is directory
      - (kubejoin_kubespray_dir | realpath ~ '/roles/dynamic_groups') is directory
    fail_msg: >-
      {{ kubejoin_kubespray_dir | realpath }} is no checkout of Kubespray v2.29 or later. Run this from one,
      so that its ansible.cfg is used, or name the checkout in kubejoin_kubespray_dir.
    quiet: true
  run_once: true

- name: Check that a removal names its hosts
  ansible.builtin.assert:
    that: node is defined and query('ansible.builtin.inventory_hostnames', node) is truthy
    fail_msg: Kubespray was not started. Name the inventory's hosts that are to go with -e node=NAME.
    quiet: true
  when: __kubejoin_removes
  run_once: true

# An inventory need not define k8s_cluster, under which Kubespray's sample keeps most variables.
- name: Put the control planes in Kubespray's groups, in order and also outside --limit
  ansible.builtin.add_host:
    name: "{{ item }}"
    groups: [kube_control_plane, k8s_cluster]
  loop: "{{ __kubejoin_control_planes }}"
  changed_when: false

- name: Put the other hosts in theirs
  ansible.builtin.include_role:
    name: dynamic_groups

- name: Read Kubespray's defaults
  ansible.builtin.include_role:
    name: kubespray_defaults
    public: true

- name: Look at the control planes
  ansible.builtin.import_tasks: survey.yml

- name: Work out this host's variables
  kubejoin.cluster.kubespray_overrides:
    kube_version: "{{ kube_version }}"
    kube_controller_manager_bind_address: >-
      {{ kube_controller_manager_bind_address
         if __kubejoin_is_control_plane and __kubejoin_survey.binds_controller_manager else omit }}
    kube_scheduler_bind_address: >-
      {{ kube_scheduler_bind_address if __kubejoin_is_control_plane and __kubejoin_survey.binds_scheduler else omit }}
    loadbalancer_apiserver_port: "{{ loadbalancer_apiserver_port | default(omit) if kube_proxy_deployed else omit }}"
    etcd_hosts: "{{ [] if etcd_deployment_type == 'kubeadm' else groups.etcd | default(__kubejoin_control_planes) }}"
    apiserver_flags: "{{ kube_kubeadm_apiserver_extra_args | list if __kubejoin_is_control_plane else [] }}"
    blank: "{{ __kubejoin_survey.blank }}"
    joined: "{{ __kubejoin_survey.joined }}"
    inherited_manifests: "{{ __kubejoin_manifests.mended | default([]) }}"
    upgrade: "{{ kubejoin_kubespray_playbook == 'upgrade_cluster.yml' }}"
    kube_vip_enabled: "{{ kube_vip_enabled | default(false) }}"
    silent: "{{ __kubejoin_silent }}"
    leaving: "{{ query('ansible.builtin.inventory_hostnames', node) if __kubejoin_removes else [] }}"
    etcd_group: "{{ groups.etcd | default([]) }}"
    member_peer_urls: >-
      {{ __kubejoin_survey.etcd_members | selectattr('name', '==', kube_override_hostname) | map(attribute='peer_urls') | flatten
         if __kubejoin_removes else [] }}
    kube_apiserver_address: "{{ hostvars[inventory_hostname].kube_apiserver_address | default(omit) if __kubejoin_removes else omit }}"
    etcd_access_address: "{{ hostvars[inventory_hostname].etcd_access_address | default(omit) if __kubejoin_removes else omit }}"
    etcd_peer_url: "{{ hostvars[inventory_hostname].etcd_peer_url | default(omit) if __kubejoin_removes else omit }}"
  register: __kubejoin_overrides

- name: Stop at what no variable can mend
  ansible.builtin.fail:
    msg: |
      Kubespray was not started.
      {% for obstacle in __kubejoin_obstacles %}
      {{ obstacle.reason }}: {{ obstacle.msg }} {{ obstacle.hint }}
      {% endfor %}
      To run in spite of one, list its reason in kubejoin_kubespray_accept.
  vars:
    __kubejoin_obstacles: >-
      {{ ansible_play_batch | map('extract', hostvars, ['__kubejoin_overrides', 'obstacles']) | flatten | unique
         | rejectattr('reason', 'in', kubejoin_kubespray_accept) | list }}
  when: __kubejoin_obstacles is truthy
  run_once: true

- name: Check that each control plane has the addresses that it is to listen on
  kubejoin.cluster.kubeadm_config:
    operation: join
    role: control_plane
    node_name: "{{ kube_override_hostname }}"
    local_addresses: ["{{ kube_controller_manager_bind_address }}", "{{ kube_scheduler_bind_address }}"]
  when:
    - "'kubeadm_patches' in __kubejoin_overrides.additions"
    - inventory_hostname not in __kubejoin_silent
    - not __kubejoin_removes

- name: Hand the variables to Kubespray
  ansible.builtin.import_tasks: variables.yml
