---
- name: Check the founder's name, addresses and files
  ansible.builtin.include_tasks: configure.yml
  when: __kubejoin_founds

- name: Check those of the others, which inherit from it
  ansible.builtin.include_tasks: configure.yml
  when: __kubejoin_joins

- name: Check that it can be prepared
  ansible.builtin.include_role:
    name: kubejoin.cluster.prepare
    tasks_from: inspect
  when: kubejoin_prepare | bool
  vars:
    __kubejoin_prepare_as_blank: "{{ __kubejoin_action in ['reinit', 'rejoin'] }}"

- name: Check the firewalls
  when: __kubejoin_action not in ['resume_init', 'resume_join']
  module_defaults:
    kubejoin.cluster.kube_port_check:
      etcd: "{{ not __kubejoin_node.inheritance.external_etcd }}"
      timeout: "{{ kubejoin_probe_timeout }}"
  block:
    - name: Try the ports that this host needs on the control planes
      kubejoin.cluster.kube_port_check:
        role: "{{ __kubejoin_role }}"
        peers: "{{ __kubejoin_first_plan.peers }}"
      register: __kubejoin_ports_out

    - name: Try the ports that a control plane needs on this host
      kubejoin.cluster.kube_port_check:
        role: control_plane
        peers: ["{{ __kubejoin_planned.as_peer }}"]
      when: __kubejoin_planned.as_peer is defined and not __kubejoin_founds
      delegate_to: "{{ __kubejoin_leader }}"
      register: __kubejoin_ports_in
