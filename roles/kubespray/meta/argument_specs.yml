---
argument_specs:
  main:
    short_description: Correct the addresses that an unmodified Kubespray will use
    description:
      - The playbook C(kubejoin.cluster.kubespray) runs it before one of Kubespray's. It sets variables for the rest of
        the run, and stops at what no variable can mend.
    options:
      kubejoin_kubespray_dir:
        description: The checkout, as an extra variable. By default the folder of the C(ansible.cfg) in use.
        type: str
      kubejoin_kubespray_playbook:
        description: Kubespray's playbook, as an extra variable.
        type: str
        choices: [cluster.yml, scale.yml, upgrade_cluster.yml]
        default: cluster.yml
      kubejoin_kubespray_accept:
        description: The reasons of obstacles that are not to stop the run.
        type: list
        elements: str
        default: []
