---
scenario:
  converge_sequence: [create, prepare, converge]
  test_sequence: [create, prepare, converge, verify, destroy]
verifier:
  directory: ../shared/lifecycle
