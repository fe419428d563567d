---
# The role `check` runs these, with a plan that only checks.
- name: Check the inventory
  ansible.builtin.import_tasks: inventory.yml

- name: Survey and plan
  ansible.builtin.import_tasks: plan.yml

- name: Take the stages in turn
  ansible.builtin.import_tasks: stages.yml
