---
- name: Survey and plan
  ansible.builtin.import_tasks: plan.yml
  vars:
    __kubejoin_is_second: true

- name: List the stages
  ansible.builtin.include_tasks: stage.yml
  loop: "{{ query('kubejoin.cluster.journal') }}"
  loop_control:
    loop_var: __kubejoin_later_stage
    label: "{{ __kubejoin_later_stage.title }}"
  vars:
    __kubejoin_stage: "{{ __kubejoin_later_stage }}"
