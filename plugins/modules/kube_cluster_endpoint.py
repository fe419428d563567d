# Generated from the Rust definition by `make stubs`. Do not edit.
"""Documentation and argument specification. The action plugin runs the real module, a binary."""

import json

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = r"""
module: kube_cluster_endpoint
short_description: Record a new endpoint in cluster-info, kubeadm-config and kube-proxy's configuration
description:
- The endpoint must be ready, and verified by the cluster's CA and by name. cluster-info is signed anew in the same update, so existing tokens go on working. A working loopback server, such as Kubespray's local proxy, is deliberate and stays.
attributes:
  check_mode:
    description: Writes nothing and predicts C(changed).
    support: full
  diff_mode:
    description: Shows what changes, without secrets.
    support: full
options:
  endpoint:
    type: str
    required: true
    description:
    - The endpoint that the cluster should have on record.
  kubeconfig:
    type: str
    description:
    - An administrator's kubeconfig. By default /etc/kubernetes/admin.conf. Its own server may be dead.
  mode:
    type: str
    default: always
    choices:
    - if_unreachable
    - always
    description:
    - C(always) replaces every other server but a working one on loopback. C(if_unreachable) keeps any that works.
  kube_proxy_server:
    type: str
    description:
    - The server for kube-proxy, such as a local proxy, in place of whatever it has. It too must be ready.
  kube_proxy_batch_size:
    type: int
    description:
    - If set, kube-proxy's pods are restarted this many at a time, whenever a change to their configuration is outstanding from this call or an earlier one. A restart that runs out of time goes on at the next call.
  timeout:
    type: float
    default: 120.0
    description:
    - The limit for the whole call, in seconds.
author:
- The kubejoin maintainers
"""

EXAMPLES = r"""
- name: Move the cluster behind a new balancer
  kubejoin.cluster.kube_cluster_endpoint:
    endpoint: 198.51.100.100:6443
    kube_proxy_batch_size: 10
"""

RETURN = r"""
endpoint:
  type: str
  returned: success
  description:
  - The endpoint, as a URL.
updated:
  type: list
  returned: success
  description:
  - Which of C(cluster-info), C(kubeadm-config) and C(kube-proxy) changed.
kept:
  type: list
  returned: success
  description:
  - Which of them keep another server, which works.
kube_proxy_restart_pending:
  type: bool
  returned: success
  description:
  - Whether kube-proxy's pods still run with their old configuration.
"""

ARGUMENT_SPEC = r"""
{
  "endpoint": {
    "type": "str",
    "required": true,
    "no_log": false
  },
  "kubeconfig": {
    "type": "str",
    "no_log": false
  },
  "mode": {
    "type": "str",
    "default": "always",
    "choices": [
      "if_unreachable",
      "always"
    ],
    "no_log": false
  },
  "kube_proxy_server": {
    "type": "str",
    "no_log": false
  },
  "kube_proxy_batch_size": {
    "type": "int",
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
