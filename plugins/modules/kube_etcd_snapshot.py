# Generated from the Rust definition by `make stubs`. Do not edit.
"""Documentation and argument specification. The action plugin runs the real module, a binary."""

import json

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = r"""
module: kube_etcd_snapshot
short_description: Save a snapshot of a kubeadm cluster's etcd on a control plane
description:
- The file is that of C(etcdctl snapshot save), and the host needs no etcdctl. An external etcd is reached with the API server's certificate. A member that has no leader may have stale data, so it fails with C(no_leader).
- The snapshot is streamed and verified, and a failure leaves no half file. It holds every Secret.
attributes:
  check_mode:
    description: Writes nothing and predicts C(changed).
    support: full
  diff_mode:
    description: Shows what changes, without secrets.
    support: full
options:
  dest:
    type: str
    required: true
    description:
    - The file to write, with mode 0600. One that exists is replaced.
  data_dir:
    type: str
    description:
    - kubeadm's folder. By default /etc/kubernetes.
  timeout:
    type: float
    default: 3600.0
    description:
    - The limit for the whole call, in seconds.
author:
- The kubejoin maintainers
"""

EXAMPLES = r"""
- name: Save a snapshot on one control plane
  kubejoin.cluster.kube_etcd_snapshot:
    dest: /var/backups/etcd.db
  run_once: true
"""

RETURN = r"""
revision:
  type: int
  returned: when it applies
  description:
  - The revision of the last write in the snapshot. Null in check mode.
"""

ARGUMENT_SPEC = r"""
{
  "dest": {
    "type": "str",
    "required": true,
    "no_log": false
  },
  "data_dir": {
    "type": "str",
    "no_log": false
  },
  "timeout": {
    "type": "float",
    "default": 3600.0,
    "no_log": false
  }
}
"""


def main() -> None:
    module = AnsibleModule(argument_spec=json.loads(ARGUMENT_SPEC), supports_check_mode=True)
    module.fail_json(msg="This file only documents the module. Call it by its name in the collection.")


if __name__ == "__main__":
    main()
