---
# A host that cannot answer is the plan's business, so it stays in the play.
- name: Ask each host what it is
  kubejoin.cluster.kube_node_info:
    distribution: "{{ kubejoin_distribution }}"
    servers: "{{ __kubejoin_inventory.candidates }}"
    ca_cert_hash: "{{ kubejoin_ca_cert_hash }}"
    timeout: "{{ kubejoin_probe_timeout }}"
    thorough: "{{ __kubejoin_is_thorough }}"
    kubeadm_overrides: "{{ kubejoin_kubeadm_overrides if __kubejoin_is_control_plane else omit }}"
    wishes:
      node_name: "{{ kube_override_hostname | default('') }}"
      kubernetes_version: "{{ kube_version | default('') if __kubejoin_installs or kubejoin_distribution != 'kubeadm' or kubejoin_mode == 'upgrade' else '' }}"
      node_labels: "{{ node_labels | default('') }}"
      node_taints: "{{ node_taints | default('') }}"
      kube_controller_manager_bind_address: "{{ kube_controller_manager_bind_address | default('') if __kubejoin_is_control_plane else '' }}"
      kube_scheduler_bind_address: "{{ kube_scheduler_bind_address | default('') if __kubejoin_is_control_plane else '' }}"
  vars:
    __kubejoin_validates: true
  register: kubejoin_node_info
  ignore_unreachable: true
  ignore_errors: true
