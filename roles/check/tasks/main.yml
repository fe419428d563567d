---
# The cluster role's tasks come with its variables, which the tasks below use too.
- name: Learn where the API servers are
  ansible.builtin.import_role:
    name: kubejoin.cluster.cluster
    tasks_from: addresses.yml
  vars:
    __kubejoin_only_reports: true
  when: not kubejoin_check_offline | bool

- name: Ask every host, and plan
  ansible.builtin.import_role:
    name: kubejoin.cluster.cluster
    tasks_from: survey.yml
  vars:
    __kubejoin_only_reports: true
  when: not kubejoin_check_offline | bool

- name: Check the new hosts as a run would
  ansible.builtin.include_tasks: judge.yml
  when: not kubejoin_check_offline | bool

- name: Try the way into the running cluster
  ansible.builtin.include_tasks: probe.yml
  when: not kubejoin_check_offline | bool and __kubejoin_check_cluster_runs

- name: Report
  ansible.builtin.import_tasks: report.yml
  run_once: true
