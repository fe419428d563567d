# Generated from the Rust definition by `make stubs`. Do not edit.
"""Documentation and argument specification. The action plugin runs the real module, a binary."""

import json

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = r"""
module: join_preflight
short_description: Walk the path of a join, and report everything that would stop it
description:
- Run it on the joining host, with the join's environment. It checks the name, the port, TLS, the CA, the certificate's names, readiness, the token, the Node name, the clock and the proxy variables; for kubeadm also cluster-info, the token's signature in it and the server that it names, and for its control planes the cluster's C(controlPlaneEndpoint) and the certificate key; for RKE2 also port 6443.
- It fails on a finding of severity C(error), with the first one's C(reason). A check that lacks what it needs is listed as C(not_checked).
- Nothing is changed. A credential is sent only to a server that the cluster's CA verifies, and a k0s controller token is never sent.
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
    - The cluster's distribution. By default the token's, or else C(kubeadm).
  server:
    type: str
    description:
    - The address to join through. By default the token's, or else the kubeconfig's.
  servers:
    type: list
    elements: str
    description:
    - Replacements for it, in order, as in C(join_token_rewrite). The path through the first usable server is walked.
  token:
    type: str
    description:
    - A bootstrap token, or anything that C(join_token_rewrite) takes.
  ca_cert:
    type: str
    description:
    - The cluster's CA, as a path or PEM text.
  ca_cert_hash:
    type: list
    elements: str
    description:
    - The hashes of the cluster's CA. By default those of a join command or a JoinConfiguration.
  role:
    type: str
    description:
    - C(worker) or C(control_plane), or a distribution's own word for it. By default the token's.
  certificate_key:
    type: str
    description:
    - For a control plane of kubeadm's, the key to the uploaded certificates. By default the token's.
  node_name:
    type: str
    description:
    - The name that this host's Node is to have.
  discovery:
    type: str
    default: token
    choices:
    - token
    - file
    description:
    - How kubeadm will find the cluster. C(file) needs neither cluster-info nor the server named there.
  kubeconfig:
    type: str
    description:
    - A kubeconfig of the cluster, such as a discovery file. It gives the CA, and its credential asks for the Node.
  timeout:
    type: float
    default: 10.0
    description:
    - The limit for the whole call, in seconds.
author:
- The kubejoin maintainers
"""

EXAMPLES = r"""
- name: Check a kubeadm join before it is tried
  kubejoin.cluster.join_preflight:
    server: 198.51.100.100:6443
    token: "{{ credentials.token }}"
    ca_cert_hash: "{{ credentials.ca_cert_hash }}"
    node_name: "{{ inventory_hostname }}"

- name: Check a k0s join, whose token names the server and the CA
  kubejoin.cluster.join_preflight:
    token: "{{ k0s_token }}"
    role: worker
"""

RETURN = r"""
findings:
  type: list
  returned: success
  description:
  - Everything that was found, gravest first. A failure has them too.
  contains:
    check:
      type: str
      returned: success
      description:
      - The check that it comes from.
    severity:
      type: str
      returned: success
      description:
      - C(error) if the join would fail, C(warning) if it might, and C(info), with the reason C(not_checked), for a check that was not made.
    reason:
      type: str
      returned: success
      description:
      - A stable word.
    msg:
      type: str
      returned: success
      description:
      - What was seen.
    hint:
      type: str
      returned: success
      description:
      - What to do about it. Empty if there is nothing to do.
passed:
  type: list
  returned: success
  description:
  - The checks that passed.
server:
  type: str
  returned: success
  description:
  - The server that was asked, as a URL.
candidates:
  type: list
  returned: success
  description:
  - With C(servers), every address that was considered, in order.
  contains:
    url:
      type: str
      returned: success
      description:
      - Its URL.
    usable:
      type: bool
      returned: when it applies
      description:
      - Whether it can be used. Absent if it was not tried, or not waited for.
    reason:
      type: str
      returned: when it applies
      description:
      - Why it cannot be used.
    msg:
      type: str
      returned: when it applies
      description:
      - What was seen.
    failed_checks:
      type: list
      returned: when it applies
      description:
      - With C(not_ready), the server's failing checks.
distribution:
  type: str
  returned: success
  description:
  - The distribution whose path was walked.
verified:
  type: bool
  returned: success
  description:
  - Whether the server was verified against the cluster's CA.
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
  "server": {
    "type": "str",
    "no_log": false
  },
  "servers": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "token": {
    "type": "str",
    "no_log": true
  },
  "ca_cert": {
    "type": "str",
    "no_log": true
  },
  "ca_cert_hash": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "role": {
    "type": "str",
    "no_log": false
  },
  "certificate_key": {
    "type": "str",
    "no_log": true
  },
  "node_name": {
    "type": "str",
    "no_log": false
  },
  "discovery": {
    "type": "str",
    "default": "token",
    "choices": [
      "token",
      "file"
    ],
    "no_log": false
  },
  "kubeconfig": {
    "type": "str",
    "no_log": false
  },
  "timeout": {
    "type": "float",
    "default": 10.0,
    "no_log": false
  }
}
"""


def main() -> None:
    module = AnsibleModule(argument_spec=json.loads(ARGUMENT_SPEC), supports_check_mode=True)
    module.fail_json(msg="This file only documents the module. Call it by its name in the collection.")


if __name__ == "__main__":
    main()
