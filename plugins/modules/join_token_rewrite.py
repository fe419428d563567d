# Generated from the Rust definition by `make stubs`. Do not edit.
"""Documentation and argument specification. The action plugin runs the real module, a binary."""

import json

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = r"""
module: join_token_rewrite
short_description: Point a join token at a server that is up
description:
- Tries the token's own server and the replacements at once, and writes the first usable one into the token. Nothing else in it changes. If none is usable, each one's own error is reported.
- Servers are verified against the CA or the CA hashes in the token. A k0s controller token is never sent; a k0s worker token is sent only to a verified server, which must accept it.
- A k3s or RKE2 token stays as it is, and only the result's C(server) changes. It is sent only to a server whose CA matches its hash, so one without a hash is never sent.
- After token discovery, kubeadm goes on to the server in cluster-info. The module warns if that one is dead.
attributes:
  check_mode:
    description: Writes nothing and predicts C(changed).
    support: full
  diff_mode:
    description: Shows what changes, without secrets.
    support: full
options:
  token:
    type: str
    description:
    - A k0s, k3s or RKE2 token, a C(kubeadm join) command, a JoinConfiguration or a discovery kubeconfig. Give this or C(path).
  path:
    type: str
    description:
    - A file that holds one of those. It is rewritten in place.
  servers:
    type: list
    elements: str
    description:
    - The replacements, in order. One without a port takes the original's.
  mode:
    type: str
    default: if_unreachable
    choices:
    - if_unreachable
    - always
    description:
    - C(if_unreachable) keeps the original server while it is usable. C(always) takes the first of C(servers) and dials nothing.
  role:
    type: str
    description:
    - C(worker) or C(control_plane), or a distribution's own word for it. A token for the other role is refused.
  distribution:
    type: str
    choices:
    - kubeadm
    - k0s
    - k3s
    - rke2
    description:
    - A token for another distribution is refused. By default it is detected, and a C(K10) token is k3s's unless the port is 9345. A bare k3s or RKE2 password needs this option.
  server:
    type: str
    description:
    - For a k3s or RKE2 token, which holds no address, the one that would have been used.
  timeout:
    type: float
    default: 10.0
    description:
    - The limit for the whole call, in seconds.
author:
- The kubejoin maintainers
"""

EXAMPLES = r"""
- name: Join through a controller if the token's VIP is not up
  kubejoin.cluster.join_token_rewrite:
    path: /etc/k0s/k0stoken
    role: controller
    servers: [198.51.100.11, 198.51.100.12]

- name: Point a join command at another control plane
  kubejoin.cluster.join_token_rewrite:
    token: "{{ printed_join_command.stdout }}"
    servers: 198.51.100.12
    mode: always
  register: join_command
"""

RETURN = r"""
token:
  type: str
  returned: success
  description:
  - The token to join with.
distribution:
  type: str
  returned: success
  description:
  - The distribution that it is for.
role:
  type: str
  returned: when it applies
  description:
  - C(worker) or C(control_plane). For a token that serves both, it repeats the option.
server:
  type: str
  returned: success
  description:
  - The server to join through, as a URL.
original_server:
  type: str
  returned: success
  description:
  - The server that it named before.
rewritten:
  type: bool
  returned: success
  description:
  - Whether the two differ.
pins_kubelet:
  type: bool
  returned: success
  description:
  - Whether joining with it ties the kubelet to one control plane until its kubeconfig is repointed.
verified:
  type: bool
  returned: success
  description:
  - Whether the server was verified against the token's CA or its hash.
candidates:
  type: list
  returned: success
  description:
  - The original and the replacements, in order.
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
"""

ARGUMENT_SPEC = r"""
{
  "token": {
    "type": "str",
    "no_log": true
  },
  "path": {
    "type": "str",
    "no_log": false
  },
  "servers": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "mode": {
    "type": "str",
    "default": "if_unreachable",
    "choices": [
      "if_unreachable",
      "always"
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
  "server": {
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
