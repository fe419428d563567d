# Generated from the Rust definition by `make stubs`. Do not edit.
"""Documentation and argument specification. The action plugin runs the real module, a binary."""

import json

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = r"""
module: kube_discovery_address
short_description: Choose the address through which a host joins a cluster
description:
- The shared endpoint comes first, unless it is loopback, a wildcard or the joining host's own bind address. Then come the control planes, each at its bind address if that is specific, or else at C(access_ip), C(ip) or its default-route address.
- In a playbook, the options that bear Kubespray's variable names are filled from C(hostvars), so a task needs no arguments. Play variables and role defaults do not show there.
- Without C(probe) the module runs on the controller and dials nothing.
attributes:
  check_mode:
    description: Writes nothing and predicts C(changed).
    support: full
  diff_mode:
    description: Shows what changes, without secrets.
    support: none
options:
  prefer:
    type: str
    default: load_balancer
    choices:
    - load_balancer
    - control_plane
    description:
    - What comes first when there is a shared endpoint. A bind address alone does not bypass a balancer.
  probe:
    type: bool
    default: false
    description:
    - Whether to try the candidates from the joining host, and take the first that is ready.
  ca_cert:
    type: str
    description:
    - The cluster's CA, as a path or PEM text. With it, a probe accepts only that cluster.
  timeout:
    type: float
    default: 10.0
    description:
    - The limit for the whole probe, in seconds.
  control_planes:
    type: list
    elements: raw
    description:
    - The control planes, in order. Each is an address, or a mapping with C(name) and the variables below. A playbook fills it from the group C(control_plane_group).
    suboptions:
      name:
        type: str
        description:
        - Its inventory name.
      address:
        type: str
        description:
        - Where it is reached, in place of the other variables.
      ip:
        type: str
        description:
        - The address of its node.
      access_ip:
        type: str
        description:
        - The address at which other hosts reach it.
      ip6:
        type: str
        description:
        - The IPv6 twin of C(ip).
      access_ip6:
        type: str
        description:
        - The IPv6 twin of C(access_ip).
      default_ipv4:
        type: str
        description:
        - Its IPv4 address on the default route.
      default_ipv6:
        type: str
        description:
        - Its IPv6 address on the default route.
      kube_apiserver_bind_address:
        type: str
        description:
        - The address that its API server listens on.
      kube_apiserver_port:
        type: int
        description:
        - The port that its API server listens on.
  control_plane_group:
    type: str
    description:
    - The group from which a playbook fills C(control_planes). By default C(kube_control_plane), or else C(kube-master).
  node:
    type: str
    description:
    - The joining host's name. A playbook fills it with C(inventory_hostname).
  kube_apiserver_port:
    type: int
    description:
    - The API port of control planes that have none of their own. By default 6443.
  kube_apiserver_bind_address:
    type: str
    description:
    - The joining host's own bind address.
  kube_apiserver_endpoint:
    type: str
    description:
    - The shared endpoint, where neither C(kubeadm_config_api_fqdn) nor C(loadbalancer_apiserver) is set.
  loadbalancer_apiserver:
    type: dict
    description:
    - The balancer in front of the API servers.
    suboptions:
      address:
        type: str
        description:
        - Its address.
      port:
        type: int
        description:
        - Its port. By default the API port.
  loadbalancer_apiserver_localhost:
    type: bool
    description:
    - Whether nodes reach the balancer through a proxy on localhost, which a join cannot rely on.
  apiserver_loadbalancer_domain_name:
    type: str
    description:
    - The balancer's name. It counts only together with C(loadbalancer_apiserver).
  kubeadm_config_api_fqdn:
    type: str
    description:
    - The shared endpoint's host. It outranks the balancer's name and address.
  first_kube_control_plane:
    type: str
    description:
    - The name of the control plane to put first.
  first_kube_control_plane_address:
    type: str
    description:
    - Replaces the first control plane's address.
  ipv4_stack:
    type: bool
    description:
    - Set it to false to use the IPv6 variables of each host. By default true.
  ipv6_stack:
    type: bool
    description:
    - Set it to true for IPv6 beside IPv4. Hosts go on reaching each other over IPv4.
author:
- The kubejoin maintainers
"""

EXAMPLES = r"""
- name: Choose the address from a Kubespray inventory
  kubejoin.cluster.kube_discovery_address:
  register: discovery

- name: Take the first address that is ready, as seen from the joining host
  kubejoin.cluster.kube_discovery_address:
    control_planes: [198.51.100.11, 198.51.100.12]
    loadbalancer_apiserver: {address: 198.51.100.100, port: 6443}
    probe: true
  register: discovery
"""

RETURN = r"""
address:
  type: str
  returned: success
  description:
  - The address to join through, as C(host:port).
url:
  type: str
  returned: success
  description:
  - The same as a URL.
host:
  type: str
  returned: success
  description:
  - Its host, without brackets.
port:
  type: int
  returned: success
  description:
  - Its port.
source:
  type: str
  returned: success
  description:
  - C(load_balancer) or C(control_plane).
control_plane:
  type: str
  returned: when it applies
  description:
  - The name of the control plane, if one was chosen.
explanation:
  type: str
  returned: success
  description:
  - Why this address, in one sentence.
verified:
  type: bool
  returned: success
  description:
  - Whether a probe verified the server against C(ca_cert).
candidates:
  type: list
  returned: success
  description:
  - Every address that was considered, in order.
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
  "prefer": {
    "type": "str",
    "default": "load_balancer",
    "choices": [
      "load_balancer",
      "control_plane"
    ],
    "no_log": false
  },
  "probe": {
    "type": "bool",
    "default": false,
    "no_log": false
  },
  "ca_cert": {
    "type": "str",
    "no_log": true
  },
  "timeout": {
    "type": "float",
    "default": 10.0,
    "no_log": false
  },
  "control_planes": {
    "type": "list",
    "elements": "raw",
    "no_log": false
  },
  "control_plane_group": {
    "type": "str",
    "no_log": false
  },
  "node": {
    "type": "str",
    "no_log": false
  },
  "kube_apiserver_port": {
    "type": "int",
    "no_log": false
  },
  "kube_apiserver_bind_address": {
    "type": "str",
    "no_log": false
  },
  "kube_apiserver_endpoint": {
    "type": "str",
    "no_log": false
  },
  "loadbalancer_apiserver": {
    "type": "dict",
    "no_log": false
  },
  "loadbalancer_apiserver_localhost": {
    "type": "bool",
    "no_log": false
  },
  "apiserver_loadbalancer_domain_name": {
    "type": "str",
    "no_log": false
  },
  "kubeadm_config_api_fqdn": {
    "type": "str",
    "no_log": false
  },
  "first_kube_control_plane": {
    "type": "str",
    "no_log": false
  },
  "first_kube_control_plane_address": {
    "type": "str",
    "no_log": false
  },
  "ipv4_stack": {
    "type": "bool",
    "no_log": false
  },
  "ipv6_stack": {
    "type": "bool",
    "no_log": false
  }
}
"""


def main() -> None:
    module = AnsibleModule(argument_spec=json.loads(ARGUMENT_SPEC), supports_check_mode=True)
    module.fail_json(msg="This file only documents the module. Call it by its name in the collection.")


if __name__ == "__main__":
    main()
