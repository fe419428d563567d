---
# Each file of tests boots a lab of its own, once for each distribution.
scenario:
  test_sequence: [verify, destroy]
