---
- name: Install the service
  ansible.builtin.include_tasks: "{{ __kubejoin_own_steps }}/install.yml"

- name: Disable a unit of the other role that an installer left enabled
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: false
  loop: "{{ __kubejoin_node.rival_services }}"
  no_log: true # The result holds the unit's command line and environment, and with them the token.

- name: Create the folder for the mark
  ansible.builtin.file:
    path: "{{ __kubejoin_node.data_dir }}/kubejoin"
    state: directory
    mode: go-w

- name: Note what is under way
  ansible.builtin.copy:
    dest: "{{ __kubejoin_node.data_dir }}/kubejoin/unfinished"
    content: "{{ 'init' if __kubejoin_founds else 'join' }}\n"
    mode: "0644"

# k3s and RKE2 tell systemd only of success, so waiting for that could take for ever.
- name: Start the service
  ansible.builtin.systemd_service:
    name: "{{ __kubejoin_node.service }}"
    state: "{{ 'started' if __kubejoin_action in ['resume_init', 'resume_join'] else 'restarted' }}"
    enabled: true
    daemon_reload: true
    no_block: true
  no_log: true # The result holds the unit's command line and environment, and with them the token.

- name: Wait for the host's own credentials
  ansible.builtin.wait_for:
    path: "{{ item }}"
    search_regex: "server:"
    timeout: "{{ kubejoin_wait_timeout | int }}"
    msg: "{{ item }} was never written. See `journalctl -u {{ __kubejoin_node.service }}` on this host."
  loop: >-
    {{ ([__kubejoin_node.admin_kubeconfig] if __kubejoin_role == 'control_plane' else [])
       + ([__kubejoin_node.kubelet_kubeconfig] if __kubejoin_node.runs_kubelet else []) }}

- name: Wait until the API server is ready, which takes a vote in etcd
  kubejoin.cluster.wait_apiserver:
    kubeconfig: "{{ __kubejoin_node.admin_kubeconfig }}"
    timeout: "{{ kubejoin_wait_timeout }}"
  when: __kubejoin_role == 'control_plane'

- name: Wait until k0s can make tokens
  ansible.builtin.command:
    argv: ["{{ __kubejoin_program.stdout }}", status]
  when: kubejoin_distribution == 'k0s' and __kubejoin_founds
  register: __kubejoin_status
  until: __kubejoin_status.rc == 0
  retries: "{{ kubejoin_wait_timeout | int }}"
  delay: 1
  changed_when: false

- name: Wait until the cluster has the Node
  kubejoin.cluster.wait_node:
    name: "{{ __kubejoin_node.node_name }}"
    state: registered
    kubeconfig: "{{ __kubejoin_node.kubelet_kubeconfig }}"
    timeout: "{{ kubejoin_wait_timeout }}"
  when: __kubejoin_node.runs_kubelet

- name: Note that the host is a complete member
  ansible.builtin.file:
    path: "{{ __kubejoin_node.data_dir }}/kubejoin/unfinished"
    state: absent
