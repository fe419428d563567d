---
# check.yml runs these tasks too, with a plan that only checks.
- name: Check the inventory and list its servers
  kubejoin.cluster.kube_cluster_plan:
    distribution: "{{ kubejoin_distribution }}"
    control_plane_group: "{{ kubejoin_control_plane_group }}"
    worker_group: "{{ kubejoin_worker_group }}"
    before_facts: true
    variables: true
    warn: "{{ not __kubejoin_only_checks }}"
  register: __kubejoin_inventory
  run_once: true

- name: Survey and plan
  ansible.builtin.import_tasks: plan.yml

- name: Carry the plan out
  block:
    # With a `when` here, Ansible would order the stages by which host answered first.
    - name: List the stages
      ansible.builtin.include_tasks: "{{ __kubejoin_stage.tasks }}"
      loop: "{{ query('kubejoin.cluster.journal') }}"
      loop_control:
        loop_var: __kubejoin_stage
        label: "{{ __kubejoin_stage.title }}"
  always:
    - name: Say what became of each host
      ansible.builtin.import_tasks: stage.yml
      vars:
        __kubejoin_stage: { place: summary, title: Summary, at_once: 0 }
      when: not __kubejoin_only_checks
