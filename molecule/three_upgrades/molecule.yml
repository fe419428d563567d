---
ansible:
  playbooks:
    prepare: prepare.yml
scenario:
  converge_sequence: [create, prepare, converge]
  test_sequence: [create, prepare, converge, verify, destroy]
