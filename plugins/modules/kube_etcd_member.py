# Generated from the Rust definition by `make stubs`. Do not edit.
"""Documentation and argument specification. The action plugin runs the real module, a binary."""

import json

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = r"""
module: kube_etcd_member
short_description: List the members of a control plane's etcd, or remove one
description:
- Run it on a healthy control plane. With kubeadm it uses etcd's own JSON gateway and kubeadm's health-check certificate, so the host needs no etcdctl.
- 'With k0s, k3s and RKE2 it asks the members as their peer. It removes one as the distribution does: with C(k0s etcd leave), or by deleting the server''s Node.'
- A removal is refused unless the healthy voters are a majority both before and after it, and a host never removes its own member.
attributes:
  check_mode:
    description: Writes nothing and predicts C(changed).
    support: full
  diff_mode:
    description: Shows what changes, without secrets.
    support: full
options:
  remove:
    type: str
    description:
    - The name or ID of a member to remove. Without it, the members are only listed.
  even_if_healthy:
    type: bool
    default: false
    description:
    - Whether a member that is alive and votes may be removed.
  distribution:
    type: str
    choices:
    - kubeadm
    - k0s
    - k3s
    - rke2
    description:
    - The cluster's distribution. By default it is detected.
  data_dir:
    type: str
    description:
    - The distribution's data folder. By default the one that its service uses.
  timeout:
    type: float
    default: 30.0
    description:
    - The limit for the whole call, in seconds.
author:
- The kubejoin maintainers
"""

EXAMPLES = r"""
- name: List the members
  kubejoin.cluster.kube_etcd_member:
  register: etcd

- name: Remove the member of a control plane that is gone
  kubejoin.cluster.kube_etcd_member:
    remove: cp1
"""

RETURN = r"""
checked:
  type: bool
  returned: success
  description:
  - False on a host that runs no etcd of its distribution's, as with external etcd.
members:
  type: list
  returned: success
  description:
  - The members that remain.
  contains:
    id:
      type: str
      returned: success
      description:
      - Its ID, in hexadecimal as etcdctl shows it.
    name:
      type: str
      returned: success
      description:
      - Its name. Empty if it has never started.
    peer_urls:
      type: list
      returned: success
      description:
      - Where other members reach it.
    client_urls:
      type: list
      returned: success
      description:
      - Where clients reach it.
    learner:
      type: bool
      returned: success
      description:
      - Whether it has yet to be promoted, and so has no vote.
    healthy:
      type: bool
      returned: success
      description:
      - Whether this very member answered at its address and, with kubeadm, has a leader.
removed:
  type: dict
  returned: when it applies
  description:
  - The member that was removed.
  contains:
    id:
      type: str
      returned: success
      description:
      - Its ID, in hexadecimal as etcdctl shows it.
    name:
      type: str
      returned: success
      description:
      - Its name. Empty if it has never started.
    peer_urls:
      type: list
      returned: success
      description:
      - Where other members reach it.
    client_urls:
      type: list
      returned: success
      description:
      - Where clients reach it.
    learner:
      type: bool
      returned: success
      description:
      - Whether it has yet to be promoted, and so has no vote.
    healthy:
      type: bool
      returned: success
      description:
      - Whether this very member answered at its address and, with kubeadm, has a leader.
"""

ARGUMENT_SPEC = r"""
{
  "remove": {
    "type": "str",
    "no_log": false
  },
  "even_if_healthy": {
    "type": "bool",
    "default": false,
    "no_log": false
  },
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
  "data_dir": {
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
