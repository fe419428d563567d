---
- name: Create the folder for the binaries
  ansible.builtin.file: # noqa: risky-file-permissions (an existing folder keeps its mode)
    path: "{{ bin_dir }}"
    state: directory

- name: Download the binaries
  ansible.builtin.get_url:
    url: "{{ __kubejoin_url }}"
    dest: "{{ bin_dir }}/{{ item }}"
    checksum: "sha256:{{ kubejoin_binary_checksums[item] | default(__kubejoin_url ~ '.sha256') }}"
    mode: "0755"
    timeout: 60
  loop: "{{ __kubejoin_prepare_state.missing_binaries }}"
  when: kubejoin_binaries_dir | length == 0 and not ansible_check_mode
  vars:
    __kubejoin_machine: "{{ __kubejoin_prepare_state.machine }}"
    __kubejoin_architecture: "{{ __kubejoin_architecture_of_machine[__kubejoin_machine] | default(__kubejoin_machine) }}"
    __kubejoin_url: "{{ kubejoin_release_url }}/{{ __kubejoin_release }}/bin/linux/{{ __kubejoin_architecture }}/{{ item }}"

# Even in check mode get_url would download everything.
- name: Name the binaries that a real run downloads
  ansible.builtin.debug:
    msg: >-
      Would download {{ __kubejoin_prepare_state.missing_binaries | join(', ') }}
      {{ __kubejoin_release }} from {{ kubejoin_release_url }}.
  when: kubejoin_binaries_dir | length == 0 and ansible_check_mode
  changed_when: true

- name: Copy the binaries from the controller
  when: kubejoin_binaries_dir | length > 0
  ansible.builtin.include_tasks: copy_binary.yml
  loop: "{{ __kubejoin_prepare_state.missing_binaries }}"
  loop_control:
    loop_var: __kubejoin_binary
