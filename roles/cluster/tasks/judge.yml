---
# check.yml runs this too, so nothing here may change a host.
- name: Look for what would stop a new host
  ansible.builtin.include_tasks: "{{ __kubejoin_steps }}/judge.yml"
  when: __kubejoin_founds or __kubejoin_joins
