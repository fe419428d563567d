---
# The cluster is formed by another version of the code, so the tests do it.
scenario:
  test_sequence: [create, prepare, verify, destroy]
