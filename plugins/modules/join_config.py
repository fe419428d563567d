# Generated from the Rust definition by `make stubs`. Do not edit.
"""Documentation and argument specification. The action plugin runs the real module, a binary."""

import json

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = r"""
module: join_config
short_description: Write the configuration of a new k0s, k3s or RKE2 node
description:
- For k0s it writes a controller's k0s.yaml and the token file, and keeps a copy of a k0s.yaml that it replaces. For k3s and RKE2 it writes one drop-in, and leaves the host's other configuration as it is.
- A joining control plane takes over the cluster's settings, but never another host's address. The files may hold secrets, so a diff only names them.
attributes:
  check_mode:
    description: Writes nothing and predicts C(changed).
    support: full
  diff_mode:
    description: Shows what changes, without secrets.
    support: full
options:
  distribution:
    type: str
    required: true
    choices:
    - kubeadm
    - k0s
    - k3s
    - rke2
    description:
    - C(k0s), C(k3s) or C(rke2).
  operation:
    type: str
    required: true
    choices:
    - init
    - join
    - check
    description:
    - C(init) founds a cluster and C(join) joins one. C(check) only judges the options, and writes nothing.
  role:
    type: str
    required: true
    description:
    - C(worker) or C(control_plane).
  node_name:
    type: str
    required: true
    description:
    - The Node's name.
  node_ip:
    type: str
    description:
    - The host's address in the cluster. By default k3s and RKE2 take the one on the default route, and k0s its first interface's.
  second_node_ip:
    type: str
    description:
    - In a dual-stack cluster, its address in the other IP family.
  labels:
    type: raw
    description:
    - The labels that its Node registers with, as for C(kube_node_labels). Those that a kubelet may not set are left out.
  taints:
    type: raw
    description:
    - The taints that its Node registers with.
  cri_socket:
    type: str
    description:
    - The socket of a container runtime to use in place of the distribution's own.
  api_port:
    type: int
    description:
    - The port of a k0s or k3s control plane's API server. By default 6443.
  pod_subnet:
    type: list
    elements: str
    description:
    - A new cluster's pod network, or one for each IP family. By default the distribution's own.
  service_subnet:
    type: list
    elements: str
    description:
    - The same for Services.
  dual_stack:
    type: bool
    default: false
    description:
    - Whether IPv6 networks in those two stand beside the distribution's own of IPv4.
  dns_domain:
    type: str
    description:
    - A new cluster's DNS domain.
  node_prefix:
    type: int
    description:
    - The prefix length of each node's share of a new k0s cluster's IPv4 pod network.
  node_prefix_ipv6:
    type: int
    description:
    - The same for IPv6. By default 64, if the network is wider than that.
  kubernetes_version:
    type: str
    description:
    - The release of the host's program. With it, settings that k0s of that release lacks are refused.
  schedulable:
    type: bool
    default: false
    description:
    - Whether a control plane also runs ordinary pods.
  data_dir:
    type: str
    description:
    - The data folder. By default the distribution's own.
  endpoint:
    type: str
    description:
    - The cluster's shared endpoint.
  cert_sans:
    type: list
    elements: str
    description:
    - Further names for a control plane's certificates.
  token:
    type: str
    description:
    - For a join, the token.
  server:
    type: str
    description:
    - For a join of k3s or RKE2, the server to go through.
  agent_token:
    type: str
    description:
    - For a join of a k3s or RKE2 server, C(agent_token) from C(join_credentials).
  settings:
    type: str
    description:
    - For a join of a control plane, C(settings) from C(join_credentials).
  overrides:
    type: dict
    description:
    - Further settings, as the distribution's configuration file spells them. Mappings merge and lists add up. For k0s, the key C(flags) lists further flags of C(k0s install).
  root:
    type: str
    description:
    - Where the node's file system is mounted, if it is not this host's own.
author:
- The kubejoin maintainers
"""

EXAMPLES = r"""
- name: Configure a new k3s server
  kubejoin.cluster.join_config:
    distribution: k3s
    operation: join
    role: server
    node_name: cp2
    node_ip: 198.51.100.12
    server: 198.51.100.11
    token: "{{ credentials.token }}"
    agent_token: "{{ credentials.agent_token | default(omit) }}"
    settings: "{{ credentials.settings }}"
"""

RETURN = r"""
node_name:
  type: str
  returned: success
  description:
  - The Node's name, as Kubernetes spells it.
runs_kubelet:
  type: bool
  returned: success
  description:
  - Whether the host gets a Node. A k0s controller that is not C(schedulable) has none.
service:
  type: str
  returned: success
  description:
  - The systemd unit that runs the node.
rival_services:
  type: list
  returned: success
  description:
  - The distribution's other units that are enabled here, and would start beside it at the next boot.
arguments:
  type: list
  returned: success
  description:
  - 'The program''s arguments: for k0s those that install the service, and otherwise those that run it.'
files:
  type: list
  returned: success
  description:
  - The files that make up the configuration.
data_dir:
  type: str
  returned: success
  description:
  - The data folder.
kubelet_kubeconfig:
  type: str
  returned: success
  description:
  - Where the kubelet's kubeconfig will be.
admin_kubeconfig:
  type: str
  returned: success
  description:
  - Where a control plane's own kubeconfig will be.
"""

ARGUMENT_SPEC = r"""
{
  "distribution": {
    "type": "str",
    "required": true,
    "choices": [
      "kubeadm",
      "k0s",
      "k3s",
      "rke2"
    ],
    "no_log": false
  },
  "operation": {
    "type": "str",
    "required": true,
    "choices": [
      "init",
      "join",
      "check"
    ],
    "no_log": false
  },
  "role": {
    "type": "str",
    "required": true,
    "no_log": false
  },
  "node_name": {
    "type": "str",
    "required": true,
    "no_log": false
  },
  "node_ip": {
    "type": "str",
    "no_log": false
  },
  "second_node_ip": {
    "type": "str",
    "no_log": false
  },
  "labels": {
    "type": "raw",
    "no_log": false
  },
  "taints": {
    "type": "raw",
    "no_log": false
  },
  "cri_socket": {
    "type": "str",
    "no_log": false
  },
  "api_port": {
    "type": "int",
    "no_log": false
  },
  "pod_subnet": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "service_subnet": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "dual_stack": {
    "type": "bool",
    "default": false,
    "no_log": false
  },
  "dns_domain": {
    "type": "str",
    "no_log": false
  },
  "node_prefix": {
    "type": "int",
    "no_log": false
  },
  "node_prefix_ipv6": {
    "type": "int",
    "no_log": false
  },
  "kubernetes_version": {
    "type": "str",
    "no_log": false
  },
  "schedulable": {
    "type": "bool",
    "default": false,
    "no_log": false
  },
  "data_dir": {
    "type": "str",
    "no_log": false
  },
  "endpoint": {
    "type": "str",
    "no_log": false
  },
  "cert_sans": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "token": {
    "type": "str",
    "no_log": true
  },
  "server": {
    "type": "str",
    "no_log": false
  },
  "agent_token": {
    "type": "str",
    "no_log": true
  },
  "settings": {
    "type": "str",
    "no_log": true
  },
  "overrides": {
    "type": "dict",
    "no_log": false
  },
  "root": {
    "type": "str",
    "no_log": false
  }
}
"""


def main() -> None:
    module = AnsibleModule(argument_spec=json.loads(ARGUMENT_SPEC), supports_check_mode=True)
    module.fail_json(msg="This file only documents the module. Call it by its name in the collection.")


if __name__ == "__main__":
    main()
