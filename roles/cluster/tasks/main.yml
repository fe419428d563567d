---
- name: Refuse a play that is split into batches
  ansible.builtin.fail:
    msg: One plan covers all hosts, so the role cannot run under `serial`. Use kubejoin_batch_size.
  when: ansible_play_batch | length < ansible_play_hosts | length
  run_once: true

- name: Plan, and carry the plan out
  ansible.builtin.import_tasks: run.yml
