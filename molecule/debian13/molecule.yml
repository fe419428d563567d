---
# The tests run the playbook themselves, to read what it prints, and again after a reboot.
scenario:
  test_sequence: [create, verify, destroy]
