---
- name: Find out what the host lacks
  kubejoin.cluster.kube_host_plan:
    kube_version: "{{ __kubejoin_prepare_version | default(kube_version, true) }}"
    bin_dir: "{{ bin_dir }}"
    kube_image_repo: "{{ kube_image_repo | default(omit) }}"
    as_blank: "{{ __kubejoin_prepare_as_blank | default(omit) }}"
    release_url: "{{ kubejoin_release_url }}"
    github_url: "{{ github_url }}"
    binaries_dir: "{{ __kubejoin_prepare_folder }}"
    binaries_dir_files: "{{ __kubejoin_prepare_offered | map('basename') | list }}"
    binaries_dir_checksums: >-
      {{ dict(__kubejoin_prepare_checksum_files | map('basename')
              | zip(query('ansible.builtin.file', *__kubejoin_prepare_checksum_files))) }}
    checksums: "{{ kubejoin_binary_checksums }}"
    container_manager: "{{ container_manager | default(omit) }}"
    cri_socket: "{{ cri_socket | default(omit) }}"
    containerd_version: "{{ containerd_version | default(omit) }}"
    runc_version: "{{ runc_version | default(omit) }}"
    cni_version: "{{ cni_version | default(omit) }}"
    containerd_package: "{{ kubejoin_containerd_package | default(omit) }}"
    containerd_cri_options: "{{ kubejoin_containerd_cri_options }}"
    swap: "{{ kubejoin_swap }}"
    ipv6_forwarding: "{{ kubejoin_ipv6_forwarding }}"
    selinux_state: "{{ preinstall_selinux_state | default(omit) }}"
    kubeadm_overrides: "{{ kubejoin_kubeadm_overrides | default(omit) }}"
    http_proxy: "{{ http_proxy | default(omit) }}"
    https_proxy: "{{ https_proxy | default(omit) }}"
    no_proxy: "{{ no_proxy | default(omit) }}"
    additional_no_proxy: "{{ additional_no_proxy | default(omit) }}"
    direct: "{{ __kubejoin_prepare_direct | default(omit) }}"
  register: kubejoin_host_plan
