# Generated from the Rust definition by `make stubs`. Do not edit.
"""Documentation and argument specification. The action plugin runs the real module, a binary."""

import json

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = r"""
module: wait_apiserver
short_description: Wait until API servers, or a host's control-plane components, are ready
description:
- Polls ten times a second inside the process, and less often as a wait grows long or a server slow. At the deadline, C(reason) is the last real cause, and C(not_ready) comes with C(failed_checks). 401 and 403 are never ready. Ten seconds of C(wrong_ca) or C(wrong_name) end the wait early.
- The controller manager is asked /healthz and the scheduler /livez. They sign their own certificates, so they are not verified and get no credential.
attributes:
  check_mode:
    description: Writes nothing and predicts C(changed).
    support: full
  diff_mode:
    description: Shows what changes, without secrets.
    support: none
options:
  url:
    type: list
    elements: str
    description:
    - The API servers. By default the kubeconfig's server, unless C(components) is set.
  require:
    type: str
    default: all
    choices:
    - all
    - any
    description:
    - Whether all targets must pass, or any one.
  state:
    type: str
    default: ready
    choices:
    - ready
    - live
    - reachable
    description:
    - C(ready) needs 200 from /readyz and C(live) needs 200 from /livez. Any HTTP answer is C(reachable).
  ca_cert:
    type: str
    description:
    - The cluster's CA, as a path or PEM text. By default the kubeconfig's. With no CA, no credential is sent.
  kubeconfig:
    type: str
    description:
    - A kubeconfig for the server, the CA and the credential.
  token:
    type: str
    description:
    - A bearer token, in place of the kubeconfig's credential.
  successes:
    type: int
    default: 1
    description:
    - How many times in a row a target must pass.
  components:
    type: bool
    default: false
    description:
    - Whether to wait for this host's API server, controller manager and scheduler, each where it listens.
  manifests_dir:
    type: str
    description:
    - The folder of the components' static pod manifests. By default /etc/kubernetes/manifests.
  kubeadm_config:
    type: str
    description:
    - A kubeadm configuration file to read the components' addresses from, in place of the manifests.
  timeout:
    type: float
    default: 120.0
    description:
    - The limit for the whole wait, in seconds.
author:
- The kubejoin maintainers
"""

EXAMPLES = r"""
- name: Wait for the balancer
  kubejoin.cluster.wait_apiserver:
    url: 198.51.100.100:6443
    ca_cert: /etc/kubernetes/pki/ca.crt
    successes: 3

- name: Wait for all three components of this control plane
  kubejoin.cluster.wait_apiserver:
    components: true
    kubeconfig: /etc/kubernetes/admin.conf
"""

RETURN = r"""
elapsed:
  type: float
  returned: success
  description:
  - How long the wait took, in seconds.
attempts:
  type: int
  returned: success
  description:
  - How often the most-asked target was asked.
verified:
  type: bool
  returned: success
  description:
  - Whether the API servers that passed were verified against a CA.
targets:
  type: list
  returned: success
  description:
  - The last word of each target.
  contains:
    name:
      type: str
      returned: success
      description:
      - The component's name, or C(host:port).
    url:
      type: str
      returned: success
      description:
      - Where it was asked.
    status:
      type: int
      returned: when it applies
      description:
      - The HTTP status of its last answer.
    reason:
      type: str
      returned: when it applies
      description:
      - Why it did not pass.
    msg:
      type: str
      returned: when it applies
      description:
      - What was seen.
"""

ARGUMENT_SPEC = r"""
{
  "url": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "require": {
    "type": "str",
    "default": "all",
    "choices": [
      "all",
      "any"
    ],
    "no_log": false
  },
  "state": {
    "type": "str",
    "default": "ready",
    "choices": [
      "ready",
      "live",
      "reachable"
    ],
    "no_log": false
  },
  "ca_cert": {
    "type": "str",
    "no_log": true
  },
  "kubeconfig": {
    "type": "str",
    "no_log": false
  },
  "token": {
    "type": "str",
    "no_log": true
  },
  "successes": {
    "type": "int",
    "default": 1,
    "no_log": false
  },
  "components": {
    "type": "bool",
    "default": false,
    "no_log": false
  },
  "manifests_dir": {
    "type": "str",
    "no_log": false
  },
  "kubeadm_config": {
    "type": "str",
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
