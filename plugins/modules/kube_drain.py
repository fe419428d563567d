# Generated from the Rust definition by `make stubs`. Do not edit.
"""Documentation and argument specification. The action plugin runs the real module, a binary."""

import json

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = r"""
module: kube_drain
short_description: Drain a node through the eviction API, or uncordon it
description:
- Mirror pods and those of DaemonSets stay. Data in C(emptyDir) volumes is lost, as with any eviction.
- 'A pod that no wait would get evicted fails with C(drain_blocked) before the Node is cordoned: one whose PodDisruptionBudget can allow no eviction, one with two budgets, and one with no controller. At the deadline the Node is uncordoned, and the message names the pod and its budget.'
attributes:
  check_mode:
    description: Writes nothing and predicts C(changed).
    support: full
  diff_mode:
    description: Shows what changes, without secrets.
    support: full
options:
  name:
    type: str
    required: true
    description:
    - The Node's name.
  state:
    type: str
    default: drained
    choices:
    - drained
    - schedulable
    description:
    - C(drained) cordons the Node and evicts its pods. C(schedulable) uncordons it, if it was cordoned for the same C(owner).
  force:
    type: bool
    default: false
    description:
    - Whether pods that cannot be evicted are deleted, and pods with no controller are evicted.
  owner:
    type: str
    default: kube_drain
    description:
    - A word that is recorded on a Node when it is cordoned.
  dead:
    type: bool
    default: false
    description:
    - Whether the machine is thought to be gone. If its kubelet is then silent for 15 seconds, its pods are not waited for. Nor are those of a Node that is not Ready.
  kubeconfig:
    type: str
    description:
    - An administrator's kubeconfig. By default /etc/kubernetes/admin.conf.
  timeout:
    type: float
    default: 300.0
    description:
    - The limit for the evictions, in seconds. With C(force), the pods that are then deleted get a minute more.
author:
- The kubejoin maintainers
"""

EXAMPLES = r"""
- name: Drain this host's Node
  kubejoin.cluster.kube_drain:
    name: "{{ inventory_hostname }}"
  delegate_to: "{{ groups.kube_control_plane[0] }}"

- name: Uncordon it, unless it was cordoned before
  kubejoin.cluster.kube_drain:
    name: "{{ inventory_hostname }}"
    state: schedulable
  delegate_to: "{{ groups.kube_control_plane[0] }}"
"""

RETURN = r"""
evicted:
  type: list
  returned: success
  description:
  - The pods that had to go, each with its namespace.
"""

ARGUMENT_SPEC = r"""
{
  "name": {
    "type": "str",
    "required": true,
    "no_log": false
  },
  "state": {
    "type": "str",
    "default": "drained",
    "choices": [
      "drained",
      "schedulable"
    ],
    "no_log": false
  },
  "force": {
    "type": "bool",
    "default": false,
    "no_log": false
  },
  "owner": {
    "type": "str",
    "default": "kube_drain",
    "no_log": false
  },
  "dead": {
    "type": "bool",
    "default": false,
    "no_log": false
  },
  "kubeconfig": {
    "type": "str",
    "no_log": false
  },
  "timeout": {
    "type": "float",
    "default": 300.0,
    "no_log": false
  }
}
"""


def main() -> None:
    module = AnsibleModule(argument_spec=json.loads(ARGUMENT_SPEC), supports_check_mode=True)
    module.fail_json(msg="This file only documents the module. Call it by its name in the collection.")


if __name__ == "__main__":
    main()
