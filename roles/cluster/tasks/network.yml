---
- name: Apply the network manifest where it differs from the cluster
  environment:
    PATH: "{{ __kubejoin_path }}"
    KUBECONFIG: /etc/kubernetes/admin.conf
  vars:
    __kubejoin_is_url: "{{ kubejoin_network_manifest is url(['http', 'https']) }}"
    __kubejoin_manifest: "{{ kubejoin_network_manifest if __kubejoin_is_url else __kubejoin_state_dir ~ '/network/manifest.yaml' }}"
    # Applied on the client, an object is copied into an annotation, which is too small for some plugins' CRDs.
    __kubejoin_apply_flags: [--server-side, --force-conflicts, --filename, "{{ __kubejoin_manifest }}"]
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
        argv: "{{ ['kubectl', 'diff'] + __kubejoin_apply_flags }}"
      register: __kubejoin_manifest_diff
      check_mode: false
      changed_when: ansible_check_mode and __kubejoin_manifest_diff.rc != 0
      failed_when: false
      no_log: true

    - name: Apply it
      ansible.builtin.command:
        argv: "{{ ['kubectl', 'apply'] + __kubejoin_apply_flags }}"
      when: __kubejoin_manifest_diff.rc != 0
      changed_when: true
      register: __kubejoin_applied
      # An object can come before the API serves the kind that the same manifest defines.
      until: "'no matches for kind' not in __kubejoin_applied.stderr | default('')"
      retries: 3
      delay: 1
