---
# A vote that stays behind with no data can cost the quorum.
- name: Take this host out of etcd first
  kubejoin.cluster.kube_etcd_member:
    distribution: "{{ kubejoin_distribution }}"
    remove: "{{ __kubejoin_member }}"
    even_if_healthy: true
  environment:
    PATH: "{{ __kubejoin_path }}"
  when: __kubejoin_member is truthy
  delegate_to: "{{ __kubejoin_leader }}"
  vars:
    __kubejoin_member: "{{ __kubejoin_planned.etcd_member }}"

- name: Stop the service
  ansible.builtin.systemd_service:
    name: "{{ kubejoin_node_info.service }}"
    state: stopped
    enabled: false
  when: kubejoin_node_info.service is defined
  no_log: true # The result holds the unit's command line and environment, and with them the token.

- name: Reset the host, as the operator allowed
  ansible.builtin.include_tasks: "{{ __kubejoin_own_steps }}/reset.yml"
