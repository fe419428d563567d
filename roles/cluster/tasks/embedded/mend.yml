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

    - name: Refuse a node that could not be restarted
      ansible.builtin.fail:
        msg: Its server is gone, but none of {{ kubejoin_distribution }}'s usual systemd units runs it. Repoint it by hand.
      when: kubejoin_node_info.service is undefined

    # A run that dies after the edit would otherwise leave the node on its old server for good.
    - name: Note that the service is due for a restart
      ansible.builtin.copy:
        dest: "{{ kubejoin_node_info.data_dir }}/kubejoin/"
        src: restart-kubelet
        mode: "0644"
      when: not ansible_check_mode

    - name: Repoint the node
      ansible.builtin.include_tasks: "{{ __kubejoin_own_steps }}/repoint.yml"

    - name: Restart the service, which leaves its pods running
      ansible.builtin.systemd_service:
        name: "{{ kubejoin_node_info.service }}"
        state: restarted
        daemon_reload: true
        no_block: true
      no_log: true # The result holds the unit's command line and environment, and with them the token.

    - name: See the restart through
      when: not ansible_check_mode
      block:
        - name: Wait until the service is up
          ansible.builtin.command: # noqa: command-instead-of-module (which would return the token too)
            argv: [systemctl, show, "--property=ActiveState,Job", "{{ kubejoin_node_info.service }}"]
          register: __kubejoin_unit
          changed_when: false
          until: __kubejoin_unit.stdout is search('ActiveState=active') and __kubejoin_unit.stdout is not search('Job=[1-9]')
          retries: "{{ kubejoin_wait_timeout | int }}"
          delay: 1

        - name: Note that the restart is done
          ansible.builtin.file:
            path: "{{ kubejoin_node_info.data_dir }}/kubejoin/restart-kubelet"
            state: absent

        - name: Wait until the Node is Ready
          kubejoin.cluster.wait_node:
            name: "{{ kubejoin_node_info.node_name }}"
            kubeconfig: "{{ kubejoin_node_info.kubelet_kubeconfig }}"
            heartbeat: true
            allow_missing_network: true
            timeout: "{{ kubejoin_wait_timeout }}"
