---
- name: Refuse a play that is split into batches
  ansible.builtin.fail:
    msg: One plan covers all hosts, so the role cannot run under `serial`. Use kubejoin_batch_size.
  when: ansible_play_batch | length < ansible_play_hosts | length
  run_once: true

- name: Learn where the API servers are
  ansible.builtin.import_tasks: addresses.yml

- name: Ask every host, and plan
  ansible.builtin.import_tasks: survey.yml

- name: Keep the plan that this run acts on
  ansible.builtin.set_fact:
    __kubejoin_first_plan: "{{ kubejoin_plan }}"
  run_once: true

- name: Check the new hosts before any is changed
  ansible.builtin.import_tasks: judge.yml

- name: Found the cluster
  ansible.builtin.include_tasks: "{{ __kubejoin_steps }}/init.yml"
  when: __kubejoin_founds

- name: Stop if there is no cluster to join
  ansible.builtin.fail:
    msg: Left as it was, because {{ __kubejoin_leader }} failed to found the cluster.
  when: __kubejoin_is_new_cluster and __kubejoin_leader not in ansible_play_hosts

- name: Get the joining hosts ready
  ansible.builtin.include_tasks: "{{ __kubejoin_steps }}/prepare.yml"
  when: __kubejoin_joins

- name: Clear the way for joins
  ansible.builtin.include_tasks: "{{ __kubejoin_steps }}/clear_way.yml"
  when: __kubejoin_leader is truthy and not __kubejoin_is_new_cluster

- name: Join control planes one at a time, then workers in batches
  ansible.builtin.include_tasks: join_wave.yml
  loop: "{{ __kubejoin_first_plan.join_waves }}"
  loop_control:
    loop_var: __kubejoin_wave
  when: kubejoin_mode != 'repair' and not (ansible_check_mode and __kubejoin_is_new_cluster)

# Before the hosts are asked again, so that a plugin which does not fit the cluster is named.
- name: Install a new cluster's network plugin
  ansible.builtin.include_tasks: network.yml
  when: __kubejoin_founds and __kubejoin_is_kubeadm and kubejoin_network_manifest is truthy and not ansible_check_mode

- name: Ask again, now that hosts have joined
  ansible.builtin.include_tasks: survey.yml
  vars:
    # The operator's consent has been used.
    __kubejoin_asks_again: true
  when:
    - __kubejoin_is_new_cluster or (__kubejoin_first_plan.join_waves is truthy and kubejoin_mode != 'repair')
    - not ansible_check_mode

# Included, not imported: Ansible resolves a task's `delegate_to` even where it skips the task.
- name: Look after the running cluster
  when: __kubejoin_leader is truthy and not (ansible_check_mode and __kubejoin_is_new_cluster)
  block:
    - name: Mend the members
      ansible.builtin.include_tasks: "{{ 'repair.yml' if __kubejoin_is_kubeadm else 'embedded/repair.yml' }}"

    - name: Hand the cluster over
      ansible.builtin.include_tasks: "{{ 'finish.yml' if __kubejoin_is_kubeadm else 'embedded/finish.yml' }}"

- name: Say what became of each host
  ansible.builtin.import_tasks: summary.yml
