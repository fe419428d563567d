---
- name: Copy one binary, verified before it takes the place of another
  vars:
    __kubejoin_source: "{{ kubejoin_binaries_dir | expanduser | realpath }}/{{ __kubejoin_binary }}"
    __kubejoin_checksum_file: "{{ query('ansible.builtin.fileglob', __kubejoin_source ~ '.sha256') }}"
    __kubejoin_checksum: >-
      {{ kubejoin_binary_checksums[__kubejoin_binary]
         | default(query('ansible.builtin.file', *__kubejoin_checksum_file) | join | split | first | default('')) }}
  block:
    - name: Require the checksum of {{ __kubejoin_binary }}
      ansible.builtin.assert:
        that: __kubejoin_checksum is match('[0-9a-fA-F]{64}$')
        fail_msg: >-
          There is no SHA-256 checksum for {{ __kubejoin_source }}. Put it in
          {{ __kubejoin_source }}.sha256 or in kubejoin_binary_checksums.
        quiet: true

    - name: Copy {{ __kubejoin_binary }}
      ansible.builtin.copy:
        src: "{{ __kubejoin_source }}"
        dest: "{{ bin_dir }}/{{ __kubejoin_binary }}"
        mode: "0755"
        validate: sh -c 'echo "{{ __kubejoin_checksum }}  $0" | sha256sum --check' %s
      diff: false
