---
- name: Configure containerd for the kubelet
  when: not __kubejoin_prepare_state.containerd_is_configured
  block:
    # Given a version, kubeadm answers without asking the network.
    - name: Ask kubeadm which sandbox image it expects
      ansible.builtin.command:
        argv: >-
          {{ [bin_dir ~ '/kubeadm', 'config', 'images', 'list', '--kubernetes-version', __kubejoin_release]
             + (['--image-repository', kube_image_repo] if kube_image_repo is defined else []) }}
      register: __kubejoin_images
      changed_when: false
      check_mode: false
      when: not (ansible_check_mode and 'kubeadm' in __kubejoin_prepare_state.missing_binaries)

    - name: Create containerd's configuration folder
      ansible.builtin.file:
        path: /etc/containerd
        state: directory
        mode: "0755"

    - name: Enable the CRI with systemd cgroups
      ansible.builtin.template:
        src: containerd.toml.j2
        dest: /etc/containerd/config.toml
        mode: "0644"
        backup: true
        validate: containerd --config %s config dump
      vars:
        __kubejoin_cri_defaults:
          sandbox_image: >-
            {{ __kubejoin_images.stdout_lines | default(['(kubeadm names it)/pause:']) | select('search', '/pause:') | first }}

- name: Run containerd with that configuration
  ansible.builtin.command: # noqa: command-instead-of-module (systemd_service returns the unit's environment, with any proxy password)
    argv: [systemctl, "{{ item }}", containerd]
  loop:
    - enable
    - >-
      {{ 'start'
         if __kubejoin_prepare_state.containerd_is_configured and not __kubejoin_prepare_state.containerd_config_is_unread
         else 'restart' }}
  changed_when: true
