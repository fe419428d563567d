---
# All members look at once, and only those with something to mend queue up.
- name: Look for what needs mending, and change nothing
  when: kubejoin_plan.hosts[inventory_hostname].action == 'keep'
  check_mode: true
  diff: false
  vars:
    __kubejoin_only_looks: true
  block:
    - name: Look at the kubeconfigs
      ansible.builtin.import_tasks: kubeadm/mend_kubeconfigs.yml

    - name: Look at the manifests
      ansible.builtin.import_tasks: kubeadm/mend_manifests.yml

- name: Note what was found
  ansible.builtin.set_fact:
    __kubejoin_mends: >-
      {{ (__kubejoin_stale or __kubejoin_manifests.mended | default([]) or __kubejoin_owes_restart) is truthy
         and (kubejoin_mode != 'scale' or __kubejoin_joins) }}
    __kubejoin_restarts_kubelet: "{{ '/etc/kubernetes/kubelet.conf' in __kubejoin_stale | default('', true) or __kubejoin_owes_restart }}"
    __kubejoin_is_pinned: "{{ __kubejoin_found | selectattr('pinned') | list is truthy }}"
  vars:
    __kubejoin_found: "{{ __kubejoin_kubeconfigs.results | default([]) | selectattr('server', 'defined') | list }}"
    __kubejoin_stale: >-
      {% for file in __kubejoin_found if file.server != file.original_server %}{{ file.item }} {% endfor %}
    __kubejoin_owes_restart: "{{ __kubejoin_found is truthy and kubejoin_node_info.restart_pending }}"

- name: List the hosts to mend
  ansible.builtin.set_fact:
    __kubejoin_to_mend: >-
      {{ ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, '__kubejoin_mends'))
         | selectattr(1) | map('first') | list }}
  run_once: true

- name: Mend control planes one at a time, then workers in batches
  ansible.builtin.include_tasks: kubeadm/mend.yml
  loop: "{{ kubejoin_plan.repair_waves | map('intersect', __kubejoin_to_mend) | select | list }}"
  loop_control:
    loop_var: __kubejoin_wave

- name: Restart kube-proxy in batches if its server has changed
  kubejoin.cluster.kube_cluster_endpoint:
    endpoint: "{{ kubejoin_plan.endpoint }}"
    mode: "{{ __kubejoin_endpoint_mode }}"
    kube_proxy_batch_size: "{{ kubejoin_batch_size }}"
    timeout: "{{ kubejoin_wait_timeout | int * (1 + kubejoin_plan.repair_waves | length) }}"
  when:
    - kubejoin_plan.endpoint_ready and __kubejoin_tends_cluster
    # A host whose repair failed may not reach the new endpoint.
    - kubejoin_plan.repair_waves | flatten | difference(ansible_play_hosts) is falsy
    # kube-proxy looks healthy on an endpoint that its host cannot reach. The restart stays due for a later run.
    - ansible_play_hosts | map('extract', hostvars, '__kubejoin_is_pinned') | select | list is falsy
  delegate_to: "{{ __kubejoin_leader }}"
  run_once: true
