# Generated from the Rust definition by `make stubs`. Do not edit.
"""Documentation and argument specification. The action plugin runs the real module, a binary."""

import json

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = r"""
module: join_credentials
short_description: Obtain or revoke the credentials for a join
description:
- Run it on a control plane. With kubeadm it creates a bootstrap token and, for a control plane, shares the cluster's certificates under a new key, as C(kubeadm init phase upload-certs) does. No secret passes a command line.
- For a control plane it also creates the ClusterRoleBinding C(kubeadm:apiserver-kubelet-client), if that is absent. The API servers of newer kubeadm releases need it for logs and exec.
- A cluster shares one set of certificates at a time, so a new certificate key ends the previous one. The certificates go when their token expires or is revoked.
- With k0s it has the C(k0s) program on PATH create or revoke the token. With k3s and RKE2 it reads the cluster's lasting token and changes nothing; a worker gets the agent token where there is one.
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
    - The cluster's distribution. By default it is detected.
  data_dir:
    type: str
    description:
    - The distribution's data folder on this control plane. By default the one that its service uses, and for kubeadm /etc/kubernetes, with the certificates where the cluster's configuration says.
  kubeconfig:
    type: str
    description:
    - An administrator's kubeconfig. By default the distribution's own in C(data_dir).
  servers:
    type: list
    elements: str
    description:
    - API servers to use if neither this host's own nor the kubeconfig's is ready.
  ttl:
    type: str
    description:
    - 'How long the credentials live: seconds, or a time such as C(30m). By default 15 minutes, and at most 24 hours. The tokens of k3s and RKE2 do not expire.'
  for_node:
    type: str
    description:
    - With kubeadm and k0s, the Node that the token is for. A playbook that finds it left behind for one of its hosts revokes it.
  token:
    type: str
    description:
    - The token to revoke, or its ID.
  node_name:
    type: str
    description:
    - 'With C(state: absent) on k3s or RKE2, a name whose node password is revoked, so that a new host can join under it. The Node stays, and a Ready one is refused.'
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
  returned: when it applies
  description:
  - The API server that was used, or the one that a k0s token names.
kubeconfig:
  type: str
  returned: success
  description:
  - The administrator's kubeconfig on this control plane.
ca_cert_hash:
  type: list
  returned: success
  description:
  - The hashes of the cluster's CA.
ca_cert:
  type: str
  returned: success
  description:
  - The cluster's CA, as PEM text.
token:
  type: str
  returned: when it applies
  description:
  - The token to join with. Check mode creates none.
token_id:
  type: str
  returned: when it applies
  description:
  - Its public half, which is enough to revoke it. The tokens of k3s and RKE2 have none.
expires:
  type: str
  returned: when it applies
  description:
  - When it expires.
certificate_key:
  type: str
  returned: when it applies
  description:
  - For a kubeadm control plane, the key to the shared certificates.
agent_token:
  type: str
  returned: when it applies
  description:
  - For a k3s or RKE2 server, the agents' own password, if they have one. Every server must be given it.
settings:
  type: str
  returned: when it applies
  description:
  - For a k0s, k3s or RKE2 control plane, the settings to take over from this one, as YAML for C(join_config).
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
  "for_node": {
    "type": "str",
    "no_log": false
  },
  "token": {
    "type": "str",
    "no_log": true
  },
  "node_name": {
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
