---
scenario:
  converge_sequence: [create, prepare, converge]
  test_sequence: [create, prepare, converge, idempotence, verify, destroy]
