---
# What every scenario shares. A scenario brings an inventory.yml whose hosts are nodes of the lab.
prerun: false
dependency:
  name: galaxy
  enabled: false
driver:
  name: default

ansible:
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/.build/collections
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/lab/inventory.yml
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory.yml
  playbooks:
    converge: ${MOLECULE_PROJECT_DIRECTORY}/playbooks/cluster.yml
    create: ${MOLECULE_PROJECT_DIRECTORY}/molecule/shared/create.yml
    destroy: ${MOLECULE_PROJECT_DIRECTORY}/molecule/shared/destroy.yml

# Plain pytest files, in order: each goes on with the cluster that the one before has left.
verifier:
  name: testinfra
  options:
    exitfirst: true
    verbose: true
    durations: "5"

scenario:
  create_sequence: [create]
  converge_sequence: [create, converge]
  destroy_sequence: [destroy]
  test_sequence: [create, converge, idempotence, verify, destroy]
