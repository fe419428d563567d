---
- name: Install through the proxy, if there is one
  block:
    - name: Hand over the proxy's settings
      ansible.builtin.copy:
        content: "{{ kubejoin_host_plan.download_environment }}"
        dest: "{{ __kubejoin_prepare_environment_file }}"
        mode: "0600"
      no_log: true
      diff: false

    - name: Install the packages
      ansible.builtin.command:
        argv: "{{ ['sh', '-aec', '. \"$0\"; exec \"$@\"', __kubejoin_prepare_environment_file] + item }}"
        expand_argument_vars: false
      environment:
        LC_ALL: C
      loop: "{{ kubejoin_host_plan.package_commands }}"
      loop_control:
        label: "{{ item | join(' ') }}"
      register: __kubejoin_prepare_packages
      changed_when: true
      # A host that has just booted is often updating itself.
      until: "'Could not get lock' not in __kubejoin_prepare_packages.stderr | default('')"
      retries: 30
      delay: 10

    - name: Copy the programs from the controller
      ansible.builtin.copy:
        src: "{{ __kubejoin_prepare_folder }}/{{ item.name }}"
        dest: "{{ __kubejoin_prepare_staging }}/"
        mode: "0600"
      loop: "{{ kubejoin_host_plan.downloads | rejectattr('url') }}"
      loop_control:
        label: "{{ item.name }}"
      diff: false

    - name: Download, verify and install the programs
      ansible.builtin.command:
        argv:
          - sh
          - -s
          - --
          - "{{ __kubejoin_prepare_environment_file }}"
          - "{{ __kubejoin_prepare_staging }}/{{ item.name }}"
          - "{{ item.url or '' }}"
          - "{{ item.login or '' }}"
          - "{{ item.checksum }}"
          - "{{ item.dest }}"
        stdin: "{{ lookup('ansible.builtin.file', role_path ~ '/files/install.sh') }}"
        expand_argument_vars: false
      loop: "{{ kubejoin_host_plan.downloads }}"
      loop_control:
        label: "{{ item.name }}"
      changed_when: true

  always:
    - name: Take the proxy's settings away
      ansible.builtin.file:
        path: "{{ __kubejoin_prepare_environment_file }}"
        state: absent

# Only now can kubeadm name its sandbox image, and containerd show its defaults.
- name: Inspect the host again
  ansible.builtin.import_tasks: inspect.yml

- name: Stop if that was not enough
  ansible.builtin.fail:
    msg: >-
      After the installation this host still lacks
      {{ (kubejoin_host_plan.packages + kubejoin_host_plan.downloads | map(attribute='name') | list) | join(', ') }}.
      Check that the files are for this CPU, and of the release that was asked for.
  when: (kubejoin_host_plan.packages + kubejoin_host_plan.downloads) is truthy
