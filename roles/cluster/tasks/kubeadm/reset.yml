---
# kubeadm would wipe a voting member's data and leave its vote behind, which can cost the quorum.
- name: Take this host out of etcd first
  kubejoin.cluster.kube_etcd_member:
    remove: "{{ __kubejoin_member }}"
    even_if_healthy: true
  when: __kubejoin_member is truthy
  delegate_to: "{{ __kubejoin_leader }}"
  vars:
    __kubejoin_member: "{{ __kubejoin_planned.etcd_member }}"

- name: Set the operator's own manifests and files aside
  ansible.builtin.command:
    argv: >-
      {{ ['sh', '-s', '--', 'save', __kubejoin_kept_dir, '/etc/kubernetes/manifests']
         + __kubejoin_node.inheritance.files | map(attribute='path') | list }}
    stdin: "{{ lookup('ansible.builtin.file', 'keep.sh') }}"
    expand_argument_vars: false
  when: __kubejoin_role == 'control_plane'
  changed_when: true

- name: Reset the host, as the operator allowed
  ansible.builtin.command:
    argv: >-
      {{ ['kubeadm', 'reset', '--force', '--skip-phases=' ~ __kubejoin_planned.reset_skips | join(',')]
         + (['--cri-socket', __kubejoin_cri_socket] if __kubejoin_cri_socket else []) }}
  changed_when: true

# A host keeps its programs for as long as it has a kubelet.conf.
- name: Get the blank host ready
  ansible.builtin.import_tasks: prepare.yml
