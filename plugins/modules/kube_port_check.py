# Generated from the Rust definition by `make stubs`. Do not edit.
"""Documentation and argument specification. The action plugin runs the real module, a binary."""

import json

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = r"""
module: kube_port_check
short_description: Name the ports that a firewall closes between this host and other nodes
description:
- 'Dials every control plane''s API port. From a control plane it also dials every kubelet''s 10250, and 2379 and 2380 of the other control planes. Nothing has to listen yet: a port is open if it accepts or resets the connection, and closed if it is silent or rejected with ICMP.'
- With k0s, k3s and RKE2 no kubelet is dialled. RKE2 adds 9345. k0s adds 8132 and, between controllers, 9443, and needs no 2379.
- A closed port of etcd fails with C(port_closed), since a join would then cost etcd its quorum. The others are warnings. Run it on both sides to check both directions.
attributes:
  check_mode:
    description: Writes nothing and predicts C(changed).
    support: full
  diff_mode:
    description: Shows what changes, without secrets.
    support: none
options:
  distribution:
    type: str
    choices:
    - kubeadm
    - k0s
    - k3s
    - rke2
    description:
    - The cluster's distribution. By default C(kubeadm).
  role:
    type: str
    required: true
    description:
    - 'This host''s role: C(worker) or C(control_plane).'
  peers:
    type: list
    elements: dict
    description:
    - The other nodes.
    suboptions:
      name:
        type: str
        required: true
        description:
        - Its inventory name.
      address:
        type: str
        required: true
        description:
        - Its address or host name.
      role:
        type: str
        required: true
        description:
        - C(worker) or C(control_plane).
      port:
        type: int
        description:
        - The port of its API server. By default the one in C(address), or else 6443.
      up:
        type: bool
        description:
        - Whether it is known to be running. False leaves it out. Unset, it is judged only if one of its ports answers.
  etcd:
    type: bool
    default: true
    description:
    - Whether etcd runs on the control planes.
  timeout:
    type: float
    default: 5.0
    description:
    - Seconds after which a silent port counts as closed.
author:
- The kubejoin maintainers
"""

EXAMPLES = r"""
- name: Check the ports that a new control plane needs
  kubejoin.cluster.kube_port_check:
    role: control_plane
    peers:
      - { name: cp1, address: 198.51.100.11, role: control_plane, up: true }
      - { name: w1, address: 198.51.100.21, role: worker, up: true }
"""

RETURN = r"""
closed:
  type: list
  returned: success
  description:
  - The ports that this host needs and cannot reach.
  contains:
    peer:
      type: str
      returned: success
      description:
      - The peer's name.
    port:
      type: int
      returned: success
      description:
      - The TCP port.
    msg:
      type: str
      returned: success
      description:
      - What was seen, and what depends on the port.
    hint:
      type: str
      returned: success
      description:
      - How to open it.
"""

ARGUMENT_SPEC = r"""
{
  "distribution": {
    "type": "str",
    "choices": [
      "kubeadm",
      "k0s",
      "k3s",
      "rke2"
    ],
    "no_log": false
  },
  "role": {
    "type": "str",
    "required": true,
    "no_log": false
  },
  "peers": {
    "type": "list",
    "elements": "dict",
    "no_log": false
  },
  "etcd": {
    "type": "bool",
    "default": true,
    "no_log": false
  },
  "timeout": {
    "type": "float",
    "default": 5.0,
    "no_log": false
  }
}
"""


def main() -> None:
    module = AnsibleModule(argument_spec=json.loads(ARGUMENT_SPEC), supports_check_mode=True)
    module.fail_json(msg="This file only documents the module. Call it by its name in the collection.")


if __name__ == "__main__":
    main()
