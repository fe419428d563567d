---
# In check mode nothing has changed, so a second plan could tell nothing new.
- name: "{{ __kubejoin_stage.title }}"
  ansible.builtin.include_tasks: second.yml
  when: not (ansible_check_mode or query('kubejoin.cluster.journal', 'failures'))
