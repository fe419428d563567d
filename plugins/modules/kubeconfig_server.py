# Generated from the Rust definition by `make stubs`. Do not edit.
"""Documentation and argument specification. The action plugin runs the real module, a binary."""

import json

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = r"""
module: kubeconfig_server
short_description: Point a stale kubeconfig at a live server of the same cluster
description:
- 'A server is usable if the kubeconfig''s own CA verifies it and it is ready, or answers 401 or 403, as it does to an expired credential. Only the one value changes: comments, quoting, line ends, the owner, the mode and symlinks survive, and the write is atomic.'
- 'No proxy is used. A server behind a C(proxy-url) that does not answer directly is not judged dead: the module fails with C(proxied) and changes nothing.'
- A running kubelet does not notice the change. Restart it.
attributes:
  check_mode:
    description: Writes nothing and predicts C(changed).
    support: full
  diff_mode:
    description: Shows what changes, without secrets.
    support: full
options:
  path:
    type: str
    required: true
    description:
    - The kubeconfig. The cluster of its current context is the one that changes.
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
    - C(if_unreachable) keeps the original server while it is usable. C(always) takes the first usable replacement.
  endpoint:
    type: str
    description:
    - 'The cluster''s shared endpoint, with C(servers) as its single control planes. A kubeconfig that names one of those returns to the endpoint as soon as that works; with C(mode: always), so does any other. A working server on loopback, or at this host''s own address, is deliberate and stays.'
  backup:
    type: bool
    default: false
    description:
    - Whether to keep a copy of the old file beside it.
  timeout:
    type: float
    default: 10.0
    description:
    - The limit for the whole call, in seconds.
author:
- The kubejoin maintainers
"""

EXAMPLES = r"""
- name: Repoint the kubelet if its server is gone
  kubejoin.cluster.kubeconfig_server:
    path: /etc/kubernetes/kubelet.conf
    servers: [198.51.100.12, 198.51.100.13]
    backup: true
  notify: Restart the kubelet

- name: Return to the VIP as soon as it answers
  kubejoin.cluster.kubeconfig_server:
    path: /etc/kubernetes/admin.conf
    endpoint: 198.51.100.100
    servers: [198.51.100.11, 198.51.100.12]
"""

RETURN = r"""
server:
  type: str
  returned: success
  description:
  - The server that the file names now.
original_server:
  type: str
  returned: success
  description:
  - The server that it named before.
pinned:
  type: bool
  returned: success
  description:
  - Whether it names a single control plane in place of C(endpoint).
backup_file:
  type: str
  returned: when it applies
  description:
  - The copy of the old file.
candidates:
  type: list
  returned: success
  description:
  - The servers that were tried, in order.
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
  "path": {
    "type": "str",
    "required": true,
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
  "endpoint": {
    "type": "str",
    "no_log": false
  },
  "backup": {
    "type": "bool",
    "default": false,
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
