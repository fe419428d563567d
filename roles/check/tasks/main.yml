---
# The cluster role's tasks come with its variables, which the report uses too.
- name: Survey, plan, and try the joins
  ansible.builtin.import_role:
    name: kubejoin.cluster.cluster
    tasks_from: check.yml
    rolespec_validate: false
  vars:
    __kubejoin_only_checks: true
  when: not kubejoin_check_offline | bool
  # No template here: Ansible takes it for true where a task fails early, and registers that failure for every host.
  run_once: false

- name: Read the variables of the group k8s_cluster
  ansible.builtin.import_role:
    name: kubejoin.cluster.cluster
    tasks_from: groups.yml
    rolespec_validate: false
  when: kubejoin_check_offline | bool

- name: Report
  ansible.builtin.import_tasks: report.yml
  run_once: true
