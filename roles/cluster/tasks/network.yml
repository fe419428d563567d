---
- name: Apply the network manifest where it differs from the cluster
  environment:
    PATH: "{{ __kubejoin_path }}"
    KUBECONFIG: /etc/kubernetes/admin.conf
  vars:
    __kubejoin_is_url: "{{ kubejoin_network_manifest is url(['http', 'https']) }}"
    __kubejoin_manifest: "{{ kubejoin_network_manifest if __kubejoin_is_url else __kubejoin_state_dir ~ '/network/manifest.yaml' }}"
  block:
    - name: Create a private folder for it
      ansible.builtin.file:
        path: "{{ __kubejoin_manifest | dirname }}"
        state: directory
        mode: "0700"
      when: not __kubejoin_is_url

    - name: Copy the manifest, which may hold secrets
      ansible.builtin.copy:
        src: "{{ kubejoin_network_manifest | expanduser | realpath }}"
        dest: "{{ __kubejoin_manifest }}"
        mode: "0600"
      diff: false
      when: not __kubejoin_is_url

    # It fails on kinds that the manifest has yet to define. Applying it then shows any real error.
    - name: Compare it with the cluster
      ansible.builtin.command:
        argv: [kubectl, diff, --filename, "{{ __kubejoin_manifest }}"]
      register: __kubejoin_manifest_diff
      check_mode: false
      changed_when: ansible_check_mode and __kubejoin_manifest_diff.rc != 0
      failed_when: false
      no_log: true

    - name: Apply it
      ansible.builtin.command:
        argv: [kubectl, apply, --filename, "{{ __kubejoin_manifest }}"]
      when: __kubejoin_manifest_diff.rc != 0
      changed_when: true
