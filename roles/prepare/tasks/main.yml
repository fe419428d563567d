---
- name: Inspect the host
  ansible.builtin.import_tasks: inspect.yml

- name: Give it what it lacks
  ansible.builtin.include_tasks: apply.yml
  when: kubejoin_host_plan.needs is truthy
