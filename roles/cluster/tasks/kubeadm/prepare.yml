---
- name: Put back the operator's files that a reset has deleted
  ansible.builtin.command:
    argv: [sh, -s, --, restore, "{{ __kubejoin_kept_dir }}"]
    stdin: "{{ lookup('ansible.builtin.file', 'keep.sh') }}"
    removes: "{{ __kubejoin_kept_dir }}"
  when: __kubejoin_role == 'control_plane'

- name: Install what a node needs
  ansible.builtin.include_role:
    name: kubejoin.cluster.prepare
  when: kubejoin_prepare | bool

# A loop over `file` would start Python three times on every host.
- name: Create the folders for patches and state
  ansible.builtin.command:
    argv:
      - sh
      - -c
      - umask go-w && mkdir -pv "$@" && chmod -c go-w "$@"
      - sh
      - "{{ kubeadm_patches_dir }}"
      - "{{ __kubejoin_state_dir }}"
      - "{{ __kubejoin_unfinished_mark | dirname }}"
    expand_argument_vars: false
  register: __kubejoin_folders
  changed_when: __kubejoin_folders.stdout is truthy

- name: Bind the components and their probes to this host's own addresses
  kubejoin.cluster.kube_bind_address:
    kube_apiserver_bind_address: "{{ kube_apiserver_bind_address | default(omit) }}"
    kube_controller_manager_bind_address: "{{ kube_controller_manager_bind_address | default(omit) }}"
    kube_scheduler_bind_address: "{{ kube_scheduler_bind_address | default(omit) }}"
    # A real run asks the kubeadm that will apply the patches.
    kubernetes_version: "{{ __kubejoin_prepare_version if ansible_check_mode and kubejoin_prepare | bool else omit }}"
    patches_dir: "{{ kubeadm_patches_dir }}"
  environment:
    PATH: "{{ __kubejoin_path }}"
  when: __kubejoin_role == 'control_plane'
