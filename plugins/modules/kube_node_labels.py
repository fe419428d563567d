# Generated from the Rust definition by `make stubs`. Do not edit.
"""Documentation and argument specification. The action plugin runs the real module, a binary."""

import json

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = r"""
module: kube_node_labels
short_description: Set a Node's labels and taints, and take off those that are no longer wished
description:
- Annotations on the Node record what the module has set, and only that is ever taken off. The roles use the same record for C(node_labels) and C(node_taints), so use either them or this module for a Node.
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
  labels:
    type: raw
    description:
    - Its labels, as a mapping or as C(key=value) entries.
  taints:
    type: raw
    description:
    - Its taints, as a list of C(key=value:Effect) or C(key:Effect).
  kubeconfig:
    type: str
    description:
    - An administrator's kubeconfig. By default /etc/kubernetes/admin.conf.
  timeout:
    type: float
    default: 30.0
    description:
    - The limit for the whole call, in seconds.
author:
- The kubejoin maintainers
"""

EXAMPLES = r"""
- name: Keep this host for the pods that need its GPU
  kubejoin.cluster.kube_node_labels:
    name: "{{ inventory_hostname }}"
    labels:
      node-role.kubernetes.io/gpu: ""
    taints:
      - gpu=true:NoSchedule
  delegate_to: "{{ groups.kube_control_plane[0] }}"
"""

RETURN = r"""
name:
  type: str
  returned: success
  description:
  - The Node's name, as the cluster has it.
"""

ARGUMENT_SPEC = r"""
{
  "name": {
    "type": "str",
    "required": true,
    "no_log": false
  },
  "labels": {
    "type": "raw",
    "no_log": false
  },
  "taints": {
    "type": "raw",
    "no_log": false
  },
  "kubeconfig": {
    "type": "str",
    "no_log": false
  },
  "timeout": {
    "type": "float",
    "default": 30.0,
    "no_log": false
  }
}
"""


def main() -> None:
    module = AnsibleModule(argument_spec=json.loads(ARGUMENT_SPEC), supports_check_mode=True)
    module.fail_json(msg="This file only documents the module. Call it by its name in the collection.")


if __name__ == "__main__":
    main()
