---
# A host gets all stages or none. Were it some, Ansible would order them by which host answered first.
- name: List the stages
  ansible.builtin.include_tasks: "{{ __kubejoin_stage.tasks }}"
  loop: "{{ query('kubejoin.cluster.journal') }}"
  loop_control:
    loop_var: __kubejoin_stage
    label: "{{ __kubejoin_stage.title }}"
  # Even a skipped task costs a process for each host, so none is started once no other host has a step.
  run_once: "{{ not query('kubejoin.cluster.journal', 'others') }}"
