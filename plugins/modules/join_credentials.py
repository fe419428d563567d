# Generated from the Rust definition by `make stubs`. Do not edit.
"""Documentation and argument specification. The action plugin runs the real module, a binary."""

import json

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = r"""
module: join_credentials
short_description: Create or revoke the short-lived credentials for a join
description:
- Run it on a control plane. It creates a bootstrap token and, for a control plane, shares the cluster's certificates under a new key, as C(kubeadm init phase upload-certs) does. No secret passes a command line.
- A cluster shares one set of certificates at a time, so a new certificate key ends the previous one. The certificates go when their token expires or is revoked.
attributes:
  check_mode:
    description: Writes nothing and predicts C(changed).
    support: full
  diff_mode:
    description: Shows what changes, without secrets.
    support: full
options:
  state:
    type: str
    default: present
    choices:
    - present
    - absent
    description:
    - C(present) creates new credentials on every call. C(absent) revokes C(token) and the certificates shared with it.
  role:
    type: str
    description:
    - 'C(worker) or C(control_plane): the role of the host that is to join. By default C(worker).'
  distribution:
    type: str
    choices:
    - kubeadm
    - k0s
    - k3s
    - rke2
    description:
    - The cluster's distribution. This module supports C(kubeadm).
  data_dir:
    type: str
    description:
    - kubeadm's folder on this control plane. By default /etc/kubernetes, with the certificates where the cluster's configuration says.
  kubeconfig:
    type: str
    description:
    - An administrator's kubeconfig. By default admin.conf in C(data_dir).
  servers:
    type: list
    elements: str
    description:
    - API servers to use if neither this host's own nor the kubeconfig's is ready.
  ttl:
    type: str
    description:
    - 'How long the credentials live: seconds, or a time such as C(30m). By default 15 minutes, and at most 24 hours.'
  token:
    type: str
    description:
    - The token to revoke, or its ID.
  timeout:
    type: float
    default: 30.0
    description:
    - The limit for the whole call, in seconds.
author:
- The kubejoin maintainers
"""

EXAMPLES = r"""
- name: Create the credentials for a control plane
  kubejoin.cluster.join_credentials:
    role: control_plane
    ttl: 10m
  delegate_to: cp1
  register: credentials

- name: Revoke them
  kubejoin.cluster.join_credentials:
    state: absent
    token: "{{ credentials.token_id }}"
  delegate_to: cp1
"""

RETURN = r"""
distribution:
  type: str
  returned: success
  description:
  - The cluster's distribution.
server:
  type: str
  returned: success
  description:
  - The API server that was used.
ca_cert_hash:
  type: list
  returned: success
  description:
  - The pins of the cluster's CA.
ca_cert:
  type: str
  returned: success
  description:
  - The cluster's CA, as PEM text.
token:
  type: str
  returned: when it applies
  description:
  - The bootstrap token. Check mode creates none.
token_id:
  type: str
  returned: when it applies
  description:
  - Its public half, which is enough to revoke it.
expires:
  type: str
  returned: when it applies
  description:
  - When it expires.
certificate_key:
  type: str
  returned: when it applies
  description:
  - For a control plane, the key to the shared certificates.
"""

ARGUMENT_SPEC = r"""
{
  "state": {
    "type": "str",
    "default": "present",
    "choices": [
      "present",
      "absent"
    ],
    "no_log": false
  },
  "role": {
    "type": "str",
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
  "kubeconfig": {
    "type": "str",
    "no_log": false
  },
  "servers": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "ttl": {
    "type": "str",
    "no_log": false
  },
  "token": {
    "type": "str",
    "no_log": true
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
