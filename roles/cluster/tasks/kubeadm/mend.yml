---
- name: Mend this wave
  when: inventory_hostname in __kubejoin_wave
  block:
    - name: Stop after a repair has failed
      ansible.builtin.fail:
        msg: Left as it was, because the repair of {{ __kubejoin_failed | join(', ') }} failed.
      when: __kubejoin_failed is truthy
      vars:
        __kubejoin_failed: "{{ __kubejoin_to_mend | difference(ansible_play_hosts) }}"

    # A run that dies after the edit would otherwise leave a kubelet on its old server for good.
    - name: Note that the kubelet is due for a restart
      ansible.builtin.copy:
        dest: "{{ __kubejoin_state_dir }}/"
        src: restart-kubelet
        mode: "0644"
      when: __kubejoin_restarts_kubelet | bool and not ansible_check_mode

    - name: Repoint the kubeconfigs
      ansible.builtin.import_tasks: mend_kubeconfigs.yml

    - name: Mend the manifests
      ansible.builtin.import_tasks: mend_manifests.yml

    - name: Restart the kubelet, which leaves its pods running
      ansible.builtin.command: # noqa: command-instead-of-module (systemd_service returns the unit's environment, with any proxy password)
        argv: [systemctl, restart, kubelet]
      changed_when: true
      when: __kubejoin_restarts_kubelet | bool

    - name: Note that the restart is done
      ansible.builtin.file:
        path: "{{ __kubejoin_state_dir }}/restart-kubelet"
        state: absent
      when: __kubejoin_restarts_kubelet | bool

    - name: Wait for the control plane before the next one is touched
      kubejoin.cluster.wait_apiserver:
        components: true
        kubeconfig: /etc/kubernetes/kubelet.conf
        successes: 10
        timeout: "{{ kubejoin_wait_timeout }}"
      when: kubejoin_node_info.role == 'control_plane' and not ansible_check_mode

    - name: Wait until the Node is Ready
      kubejoin.cluster.wait_node:
        name: "{{ kubejoin_node_info.node_name }}"
        kubeconfig: /etc/kubernetes/kubelet.conf
        heartbeat: "{{ __kubejoin_restarts_kubelet }}"
        allow_missing_network: true
        timeout: "{{ kubejoin_wait_timeout }}"
      when: not ansible_check_mode
