---
- name: Get the first control plane ready
  ansible.builtin.import_tasks: prepare.yml

- name: Start over
  ansible.builtin.include_tasks: reset.yml
  when: __kubejoin_action == 'reinit' and not ansible_check_mode

- name: Configure the new cluster
  ansible.builtin.import_tasks: configure.yml
  vars:
    __kubejoin_operation: init

- name: Start its first control plane
  ansible.builtin.import_tasks: start.yml
  when: not ansible_check_mode
