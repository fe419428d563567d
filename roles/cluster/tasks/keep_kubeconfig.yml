---
- name: Keep it on the controller
  delegate_to: localhost
  become: false
  vars:
    ansible_become: false
  block:
    - name: Create its folder
      ansible.builtin.file: # noqa: risky-file-permissions (an existing folder keeps its mode)
        path: "{{ kubejoin_kubeconfig | expanduser | realpath | dirname }}"
        state: directory

    - name: Write {{ kubejoin_kubeconfig }}
      ansible.builtin.copy:
        content: "{{ __kubejoin_admin_kubeconfig.content | b64decode }}"
        dest: "{{ kubejoin_kubeconfig | expanduser | realpath }}"
        mode: "0600"
        backup: true
      diff: false
