# Generated from the Rust definition by `make stubs`. Do not edit.
"""Documentation and argument specification. The action plugin runs the real module, a binary."""

import json

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = r"""
module: wait_node
short_description: Wait until a Node is Ready, or until its name is free
description:
- C(kubeadm join) returns before the Node exists, and refuses a name that a Ready Node has. A dead host's Node stays Ready for up to a minute. At the deadline the message holds the kubelet's own words.
attributes:
  check_mode:
    description: Writes nothing and predicts C(changed).
    support: full
  diff_mode:
    description: Shows what changes, without secrets.
    support: none
options:
  name:
    type: str
    required: true
    description:
    - The Node's name.
  state:
    type: str
    default: ready
    choices:
    - ready
    - registered
    - vacant
    description:
    - C(ready); C(registered), Ready or not; or C(vacant), when no Ready Node has the name, so that a host can join under it.
  allow_missing_network:
    type: bool
    default: false
    description:
    - Whether a Node that lacks only a network plugin counts as ready, with a warning.
  heartbeat:
    type: bool
    default: false
    description:
    - Whether the kubelet must first renew its lease, which takes up to ten seconds. Use it after a restart, since a Node stays Ready for a while after its kubelet has died.
  kubeconfig:
    type: str
    description:
    - A kubeconfig that may read the Node, such as its kubelet's. By default /etc/kubernetes/admin.conf.
  timeout:
    type: float
    default: 120.0
    description:
    - The limit for the whole wait, in seconds.
author:
- The kubejoin maintainers
"""

EXAMPLES = r"""
- name: Wait for this host's own Node
  kubejoin.cluster.wait_node:
    name: "{{ inventory_hostname }}"
    kubeconfig: /etc/kubernetes/kubelet.conf
"""

RETURN = r"""
registered:
  type: bool
  returned: success
  description:
  - Whether the Node exists.
ready:
  type: bool
  returned: success
  description:
  - Whether it is Ready.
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
    "default": "ready",
    "choices": [
      "ready",
      "registered",
      "vacant"
    ],
    "no_log": false
  },
  "allow_missing_network": {
    "type": "bool",
    "default": false,
    "no_log": false
  },
  "heartbeat": {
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
    "default": 120.0,
    "no_log": false
  }
}
"""


def main() -> None:
    module = AnsibleModule(argument_spec=json.loads(ARGUMENT_SPEC), supports_check_mode=True)
    module.fail_json(msg="This file only documents the module. Call it by its name in the collection.")


if __name__ == "__main__":
    main()
