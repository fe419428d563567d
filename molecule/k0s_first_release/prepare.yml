---
- name: Bring the stand-ins
  ansible.builtin.import_playbook: ../shared/standins.yml
