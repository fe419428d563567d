---
- name: Get the first control plane ready
  ansible.builtin.import_tasks: prepare.yml

- name: Configure the new cluster
  ansible.builtin.import_tasks: configure.yml
  vars:
    __kubejoin_file: { path: "{{ __kubejoin_init_config }}" }

- name: Run kubeadm init in two halves, so that a dead component or endpoint is named
  when: not ansible_check_mode
  environment:
    PATH: "{{ __kubejoin_path }}"
  vars:
    __kubejoin_host_phases: [certs, kubeconfig, etcd, control-plane, kubelet-start]
    __kubejoin_cluster_phases: [upload-config, mark-control-plane, bootstrap-token, kubelet-finalize, addon]
    __kubejoin_unused_phases: >-
      {{ ['wait-control-plane', 'upload-certs', 'show-join-command']
         + [kubeadm_init_phases_skip] | flatten | join(' ') | replace(',', ' ') | split }}
    __kubejoin_init: [kubeadm, init, --config, "{{ __kubejoin_init_config }}", --skip-token-print, --skip-phases]
  block:
    - name: Start over
      ansible.builtin.include_tasks: reset.yml
      when: __kubejoin_action == 'reinit'

    - name: Keep a copy of the operator's CA, in case this init has to start over
      ansible.builtin.command:
        argv: [sh, -s, --, save, "{{ __kubejoin_kept_dir }}", /etc/kubernetes/pki]
        stdin: "{{ lookup('ansible.builtin.file', 'keep.sh') }}"
      when: kubejoin_node_info.has_ca_key
      changed_when: true

    # `kubeadm init phase preflight` would insist on the images of add-ons that are skipped.
    # The note is renamed into place, since an empty one would stand for a join.
    - name: Run kubeadm's preflight checks, then note that an init is under way
      ansible.builtin.shell:
        cmd: >-
          {{ __kubejoin_init | join(' ') }}
          {{ (__kubejoin_host_phases + __kubejoin_cluster_phases + __kubejoin_unused_phases) | join(',') | quote }} &&
          mark={{ __kubejoin_unfinished_mark }} && echo init >$mark.draft && mv $mark.draft $mark
      when: __kubejoin_action != 'resume_init'
      changed_when: true

    - name: Start the first control plane
      ansible.builtin.command:
        argv: "{{ __kubejoin_init + [(['preflight'] + __kubejoin_cluster_phases + __kubejoin_unused_phases) | join(',')] }}"
      changed_when: true

    - name: Wait for its components
      kubejoin.cluster.wait_apiserver:
        components: true
        kubeconfig: /etc/kubernetes/super-admin.conf
        timeout: "{{ kubejoin_wait_timeout }}"

    - name: Give admin.conf its rights, without which kube-vip cannot raise the endpoint
      kubejoin.cluster.kube_admin_binding:
      when: kubejoin_plan.shared_endpoint is truthy

    - name: Wait for the endpoint to lead to it
      kubejoin.cluster.wait_apiserver:
        url: "{{ __kubejoin_node.endpoint }}"
        kubeconfig: /etc/kubernetes/super-admin.conf
        timeout: "{{ kubejoin_wait_timeout }}"

    - name: Set the cluster up
      ansible.builtin.command:
        argv: "{{ __kubejoin_init + [(['preflight'] + __kubejoin_host_phases + __kubejoin_unused_phases) | join(',')] }}"
      changed_when: true

    - name: See the init through
      ansible.builtin.import_tasks: confirm.yml
