---
- name: Install the kubelet's unit
  when: not __kubejoin_prepare_state.has_kubelet_unit
  block:
    - name: Create the folder for kubeadm's drop-in
      ansible.builtin.file:
        path: /etc/systemd/system/kubelet.service.d
        state: directory
        mode: "0755"

    - name: Write the drop-in and the unit
      ansible.builtin.template:
        src: "{{ item | basename }}.j2"
        dest: /etc/systemd/system/{{ item }}
        mode: "0644"
        backup: true
      loop:
        - kubelet.service.d/10-kubeadm.conf
        - kubelet.service

# kubeadm starts it, once there is a configuration to start with.
- name: Enable the kubelet
  ansible.builtin.command: # noqa: command-instead-of-module (systemd_service returns the unit's environment, with any proxy password)
    argv: [systemctl, enable, kubelet]
  changed_when: true
