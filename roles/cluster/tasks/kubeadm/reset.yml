---
# kubeadm would wipe a voting member's data and leave its vote behind, which can cost the quorum.
- name: Take this host out of etcd first
  kubejoin.cluster.kube_etcd_member:
    remove: "{{ __kubejoin_member }}"
    even_if_healthy: true
  when: __kubejoin_member is truthy
  delegate_to: "{{ __kubejoin_leader }}"
  vars:
    __kubejoin_member: "{{ __kubejoin_first_plan.hosts[inventory_hostname].etcd_member }}"

- name: Reset the host, as the operator allowed
  ansible.builtin.command:
    argv: "{{ ['kubeadm', 'reset', '--force'] + (['--cri-socket', cri_socket] if cri_socket is defined else []) }}"
  changed_when: true
