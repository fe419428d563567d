# Generated from the Rust definition by `make stubs`. Do not edit.
"""Documentation and argument specification. The action plugin runs the real module, a binary."""

import json

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = r"""
module: kube_admin_binding
short_description: Give admin.conf its rights on a new cluster, through this host's own API server
description:
- kubeadm creates the ClusterRoleBinding C(kubeadm:cluster-admins) through the cluster's endpoint. kube-vip raises that endpoint only once admin.conf may take a Lease, so each would wait for the other.
- Run it on the first control plane, once its API server is ready.
attributes:
  check_mode:
    description: Writes nothing and predicts C(changed).
    support: full
  diff_mode:
    description: Shows what changes, without secrets.
    support: full
options:
  kubeconfig:
    type: str
    description:
    - A kubeconfig that needs no binding. By default /etc/kubernetes/super-admin.conf. Its own server may be dead.
  timeout:
    type: float
    default: 30.0
    description:
    - The limit for the whole call, in seconds.
author:
- The kubejoin maintainers
"""

EXAMPLES = r"""
- name: Let kube-vip take its Lease with admin.conf
  kubejoin.cluster.kube_admin_binding:
"""

RETURN = r"""
server:
  type: str
  returned: success
  description:
  - The server that was asked.
"""

ARGUMENT_SPEC = r"""
{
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
