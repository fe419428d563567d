---
- name: Refuse a play that is split into batches
  ansible.builtin.fail:
    msg: One plan covers all hosts, so the role cannot run under `serial`. Use kubejoin_batch_size.
  when: ansible_play_batch | length < ansible_play_hosts | length
  run_once: true

- name: Check the inventory
  ansible.builtin.import_tasks: inventory.yml

- name: Survey and plan
  ansible.builtin.import_tasks: plan.yml

- name: Carry the plan out
  block:
    - name: Take the stages in turn
      ansible.builtin.import_tasks: stages.yml
  always:
    - name: Summary
      kubejoin.cluster.kube_step:
        stage: summary
        step: "{{ __kubejoin_index }}"
      loop: "{{ query('kubejoin.cluster.journal', 'summary') }}"
      loop_control:
        loop_var: __kubejoin_line
        index_var: __kubejoin_index
      become: false
