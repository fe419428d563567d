---
argument_specs:
  main:
    short_description: Say what a run would do, and change nothing
    description:
      - Prints one table for the inventory and then the findings, each with its remedy. Fails if a run would fail.
      - The variables of the role C(kubejoin.cluster.cluster) apply too, so the check sees what a run would see.
      - With C(kubejoin_mode), it shows the stages of a removal, a backup, a recovery or an upgrade.
    options:
      kubejoin_check_offline:
        description: Whether to judge the inventory alone, and contact no host.
        type: bool
        default: false
      kubejoin_check_json:
        description: A file on the controller to which the report is written as JSON.
        type: str
        default: ""
