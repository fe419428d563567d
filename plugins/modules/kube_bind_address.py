# Generated from the Rust definition by `make stubs`. Do not edit.
"""Documentation and argument specification. The action plugin runs the real module, a binary."""

import json

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = r"""
module: kube_bind_address
short_description: Bind control-plane components, and their probes, to this host's own address
description:
- A C(bind-address) in kubeadm's ClusterConfiguration is inherited by every control plane that joins, whose components then crash. This module writes kubeadm patches that move the flag and the probes of one host, for Kubernetes 1.31 to 1.37, and mends manifests that exist already.
- All files are checked before the first is written. Only the addresses in a manifest change, and nothing else is left in its folder.
attributes:
  check_mode:
    description: Writes nothing and predicts C(changed).
    support: full
  diff_mode:
    description: Shows what changes, without secrets.
    support: full
options:
  kube_apiserver_bind_address:
    type: str
    description:
    - The API server's address on this host. A component with no address is left alone.
  kube_controller_manager_bind_address:
    type: str
    description:
    - The controller manager's address on this host.
  kube_scheduler_bind_address:
    type: str
    description:
    - The scheduler's address on this host.
  patches_dir:
    type: str
    description:
    - The folder to write kubeadm patches to. Name it as C(patches.directory) in the kubeadm configuration.
  kubernetes_version:
    type: str
    description:
    - The version of the kubeadm that will apply the patches. By default it is asked of the kubeadm on the path.
  manifests_dir:
    type: str
    description:
    - The folder of existing static pod manifests, to mend in place. The kubelet restarts what changes, so in /etc/kubernetes/manifests an address that this host does not have is refused.
  only_inherited:
    type: bool
    default: false
    description:
    - Whether to mend only manifests that name an address which this host does not have, and only with one that it has.
  other_control_planes:
    type: list
    elements: str
    description:
    - The other control planes' addresses. An API server in C(manifests_dir) that advertises one of them gets its own back.
author:
- The kubejoin maintainers
"""

EXAMPLES = r"""
- name: Write this host's patches before kubeadm runs
  kubejoin.cluster.kube_bind_address:
    kube_apiserver_bind_address: "{{ ip }}"
    kube_controller_manager_bind_address: "{{ ip }}"
    kube_scheduler_bind_address: "{{ ip }}"
    patches_dir: /etc/kubernetes/patches
    kubernetes_version: 1.34.3

- name: Mend an API server that inherited the first control plane's address
  kubejoin.cluster.kube_bind_address:
    kube_apiserver_bind_address: "{{ ip }}"
    manifests_dir: /etc/kubernetes/manifests
    only_inherited: true
"""

RETURN = r"""
patches:
  type: list
  returned: success
  description:
  - The patch files for this host, new or not.
mended:
  type: list
  returned: success
  description:
  - The manifests that were mended.
"""

ARGUMENT_SPEC = r"""
{
  "kube_apiserver_bind_address": {
    "type": "str",
    "no_log": false
  },
  "kube_controller_manager_bind_address": {
    "type": "str",
    "no_log": false
  },
  "kube_scheduler_bind_address": {
    "type": "str",
    "no_log": false
  },
  "patches_dir": {
    "type": "str",
    "no_log": false
  },
  "kubernetes_version": {
    "type": "str",
    "no_log": false
  },
  "manifests_dir": {
    "type": "str",
    "no_log": false
  },
  "only_inherited": {
    "type": "bool",
    "default": false,
    "no_log": false
  },
  "other_control_planes": {
    "type": "list",
    "elements": "str",
    "no_log": false
  }
}
"""


def main() -> None:
    module = AnsibleModule(argument_spec=json.loads(ARGUMENT_SPEC), supports_check_mode=True)
    module.fail_json(msg="This file only documents the module. Call it by its name in the collection.")


if __name__ == "__main__":
    main()
