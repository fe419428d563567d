# Generated from the Rust definition by `make stubs`. Do not edit.
"""Documentation and argument specification. The action plugin runs the real module, a binary."""

import json

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = r"""
module: k3s_server_address
short_description: Point a k3s or RKE2 node at a live server of the same cluster
description:
- 'Changes C(server) in the one place that counts: the unit''s command line, or else the last configuration file or drop-in that sets it, or else the unit''s environment. Comments, quoting, line ends, the owner, the mode and symlinks survive, and the write is atomic.'
- A server is usable if the node's own CA verifies it and its supervisor is ready. The token is never sent. An address that lacks C(https://), which the node cannot use, gets it.
- A running node does not notice the change. Reload systemd and restart C(service).
attributes:
  check_mode:
    description: Writes nothing and predicts C(changed).
    support: full
  diff_mode:
    description: Shows what changes, without secrets.
    support: full
options:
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
    - 'The cluster''s shared endpoint, with C(servers) as its single servers. A node that names one of those returns to the endpoint as soon as that works; with C(mode: always), so does any other.'
  distribution:
    type: str
    choices:
    - kubeadm
    - k0s
    - k3s
    - rke2
    description:
    - C(k3s) or C(rke2). By default the one that has a server set on this host.
  service:
    type: str
    description:
    - The systemd unit. By default the distribution's own, and of several the one that is enabled.
  data_dir:
    type: str
    description:
    - The node's data folder. By default the one that its service uses.
  ca_cert:
    type: str
    description:
    - The cluster's CA, as a path or PEM text. By default the one in C(data_dir).
  root:
    type: str
    description:
    - Where the node's file system is mounted, if it is not this host's own.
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
- name: Repoint the agent if its server is gone
  kubejoin.cluster.k3s_server_address:
    servers: [198.51.100.12, 198.51.100.13]
    backup: true
  register: address

- name: Restart it
  ansible.builtin.systemd_service:
    name: "{{ address.service }}"
    state: restarted
    daemon_reload: true
  when: address is changed
"""

RETURN = r"""
server:
  type: str
  returned: success
  description:
  - The server that the node names now.
original_server:
  type: str
  returned: success
  description:
  - The server that it named before.
distribution:
  type: str
  returned: success
  description:
  - C(k3s) or C(rke2).
path:
  type: str
  returned: success
  description:
  - The file in which the server is set.
source:
  type: str
  returned: success
  description:
  - C(command_line), C(config) or C(environment).
service:
  type: str
  returned: when it applies
  description:
  - The systemd unit to restart.
pinned:
  type: bool
  returned: success
  description:
  - Whether it names a single server in place of C(endpoint).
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
  "service": {
    "type": "str",
    "no_log": false
  },
  "data_dir": {
    "type": "str",
    "no_log": false
  },
  "ca_cert": {
    "type": "str",
    "no_log": true
  },
  "root": {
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
