---
- name: Find out what the host lacks
  ansible.builtin.command:
    argv: [sh, -s, --, "{{ bin_dir }}", "{{ __kubejoin_release }}"]
    stdin: "{{ lookup('ansible.builtin.file', role_path ~ '/files/inspect.sh') }}"
  register: __kubejoin_prepare_inspection
  changed_when: false
  check_mode: false

- name: Refuse what cannot be prepared
  ansible.builtin.fail:
    msg: "{{ __kubejoin_refusal | trim }}"
  when: __kubejoin_refusal | trim | length > 0
  vars:
    __kubejoin_refusal: "{{ lookup('ansible.builtin.template', 'refusal.txt.j2') or '' }}"

- name: Turn swap off
  ansible.builtin.include_tasks: swap.yml
  when: kubejoin_swap == 'disable' and __kubejoin_prepare_state.has_swap

- name: Set up the kernel
  ansible.builtin.include_tasks: kernel.yml
  when: not __kubejoin_prepare_state.kernel_is_ready

- name: Turn IPv6 forwarding on
  ansible.builtin.include_tasks: ipv6.yml
  when: kubejoin_ipv6_forwarding | bool and not __kubejoin_prepare_state.forwards_ipv6

- name: Install packages
  ansible.builtin.include_tasks: packages.yml
  when: __kubejoin_prepare_state.missing_commands | length > 0

- name: Install the Kubernetes binaries
  ansible.builtin.include_tasks: binaries.yml
  when: __kubejoin_prepare_state.missing_binaries | length > 0

- name: Set up containerd
  ansible.builtin.include_tasks: containerd.yml
  when: not __kubejoin_prepare_state.containerd_is_ready

- name: Set up the kubelet's service
  ansible.builtin.include_tasks: kubelet.yml
  when: not __kubejoin_prepare_state.kubelet_is_ready
