---
# kubeadm can exit 0 while all three crash.
- name: Wait until the API server, controller manager and scheduler answer
  kubejoin.cluster.wait_apiserver:
    components: true
    kubeconfig: /etc/kubernetes/admin.conf
    timeout: "{{ kubejoin_wait_timeout }}"
  when: __kubejoin_role == 'control_plane'

- name: Wait until the cluster has the Node
  kubejoin.cluster.wait_node:
    name: "{{ __kubejoin_node.node_name }}"
    state: registered
    kubeconfig: /etc/kubernetes/kubelet.conf
    timeout: "{{ kubejoin_wait_timeout }}"

- name: Note that the host is a complete member
  ansible.builtin.command:
    argv: [rm, -rf, /etc/kubernetes/bootstrap-kubelet.conf, "{{ __kubejoin_kept_dir }}", "{{ __kubejoin_unfinished_mark }}"]
  changed_when: true
