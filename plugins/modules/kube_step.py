# Generated from the Rust definition by `make stubs`. Do not edit.
"""Documentation and argument specification. The action plugin runs the real module, a binary."""

import json

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = r"""
module: kube_step
short_description: Carry out one step of a plan
description:
- The roles call it for each step that C(kube_cluster_plan) has planned. Its options belong to that plan and change with it, so call the other modules in a playbook of your own.
- A failure to start or repair a node comes with C(log), the last errors of the kubelet and the control plane components. Tokens and the passwords in URLs are taken out.
attributes:
  check_mode:
    description: Writes nothing and predicts C(changed).
    support: full
  diff_mode:
    description: Shows what changes, without secrets.
    support: full
options:
  stage:
    type: str
    description:
    - The place of a stage in the run's plan. With C(step), a playbook fills the other options from that plan.
  step:
    type: int
    description:
    - The place of a step among this host's steps in that stage.
  op:
    type: dict
    description:
    - The operation, with its C(name).
  node:
    type: dict
    description:
    - What the plan knows of the host that the step is for.
  cluster:
    type: dict
    description:
    - What it knows of the cluster.
  variables:
    type: dict
    description:
    - The roles' variables for that host.
  inventory:
    type: dict
    description:
    - The inventory options of C(kubeadm_config).
  host:
    type: dict
    description:
    - The option C(host) of C(kubeadm_config).
  memory:
    type: dict
    description:
    - The result C(memory) of the host's previous step.
  secrets:
    type: dict
    description:
    - The same for C(secrets).
  uploads:
    type: str
    description:
    - The folder that holds the files which the previous call asked for in C(wants).
author:
- The kubejoin maintainers
"""

EXAMPLES = r"""
- name: Take this host's steps in the first stage of the plan
  kubejoin.cluster.kube_step:
    stage: 0
    step: "{{ index }}"
  loop: "{{ query('kubejoin.cluster.journal', 0) }}"
  loop_control:
    index_var: index
    label: "{{ item.title }}"
  delegate_to: "{{ item.host }}"
"""

RETURN = r"""
done:
  type: str
  returned: when it applies
  description:
  - What the summary says has become of the host.
left:
  type: str
  returned: when it applies
  description:
  - What it says is left to do.
told:
  type: list
  returned: success
  description:
  - Further lines for the summary.
wants:
  type: list
  returned: success
  description:
  - The files from the controller that the step needs. It is called again once they are in C(uploads).
wants_snapshot_at:
  type: str
  returned: when it applies
  description:
  - Where the step needs C(kubejoin_snapshot). It is called again once that is there.
offers:
  type: raw
  returned: when it applies
  description:
  - The C(path), C(size) and C(sha256) of a large file to save on the controller, and its C(name) there.
report:
  type: dict
  returned: success
  description:
  - Results for C(kube_cluster_report), by its options' names.
memory:
  type: raw
  returned: success
  description:
  - What later steps need to know. A playbook keeps it and the next two out of the result.
secrets:
  type: raw
  returned: when it applies
  description:
  - The credentials of a join.
file:
  type: str
  returned: when it applies
  description:
  - The content of a file to save on the controller.
stale_without:
  type: str
  returned: when it applies
  description:
  - If set, only a file that exists and lacks this text is replaced.
stale_before:
  type: int
  returned: when it applies
  description:
  - Or one that was written before this time, in seconds since 1970.
"""

ARGUMENT_SPEC = r"""
{
  "stage": {
    "type": "str",
    "no_log": false
  },
  "step": {
    "type": "int",
    "no_log": false
  },
  "op": {
    "type": "dict",
    "no_log": false
  },
  "node": {
    "type": "dict",
    "no_log": false
  },
  "cluster": {
    "type": "dict",
    "no_log": false
  },
  "variables": {
    "type": "dict",
    "no_log": false
  },
  "inventory": {
    "type": "dict",
    "no_log": false
  },
  "host": {
    "type": "dict",
    "no_log": false
  },
  "memory": {
    "type": "dict",
    "no_log": false
  },
  "secrets": {
    "type": "dict",
    "no_log": false
  },
  "uploads": {
    "type": "str",
    "no_log": false
  }
}
"""


def main() -> None:
    module = AnsibleModule(argument_spec=json.loads(ARGUMENT_SPEC), supports_check_mode=True)
    module.fail_json(msg="This file only documents the module. Call it by its name in the collection.")


if __name__ == "__main__":
    main()
