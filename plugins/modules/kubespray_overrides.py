# Generated from the Rust definition by `make stubs`. Do not edit.
"""Documentation and argument specification. The action plugin runs the real module, a binary."""

import json

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = r"""
module: kubespray_overrides
short_description: Work out the variables that correct Kubespray's addresses on this host
description:
- The role C(kubespray) calls it and sets what it returns. It does not fail on an obstacle.
- The module runs on the controller and dials nothing. In a playbook, the inventory options are filled as for C(kube_discovery_address).
attributes:
  check_mode:
    description: Writes nothing and predicts C(changed).
    support: full
  diff_mode:
    description: Shows what changes, without secrets.
    support: none
options:
  kube_version:
    type: str
    description:
    - The version that Kubespray installs. The scheduler's patch depends on it.
  kube_controller_manager_bind_address:
    type: str
    description:
    - This host's address for the controller manager. Give it, if only as C(::), when any control plane has one.
  kube_scheduler_bind_address:
    type: str
    description:
    - The same for the scheduler.
  loadbalancer_apiserver_port:
    type: int
    description:
    - The port of the local proxy, if kube-proxy is deployed.
  etcd_hosts:
    type: list
    elements: str
    description:
    - The hosts on which Kubespray runs etcd itself. None where kubeadm runs it.
  apiserver_flags:
    type: list
    elements: str
    description:
    - The names of the flags in C(kube_kubeadm_apiserver_extra_args).
  blank:
    type: list
    elements: str
    description:
    - 'The control planes that Kubespray takes for new: those with no /var/lib/kubelet/config.yaml.'
  joined:
    type: list
    elements: str
    description:
    - The control planes that have joined one.
  inherited_manifests:
    type: list
    elements: str
    description:
    - This host's manifests that name an address which it does not have.
  upgrade:
    type: bool
    default: false
    description:
    - Whether the run is an upgrade.
  kube_vip_enabled:
    type: bool
    default: false
    description:
    - Whether Kubespray deploys kube-vip.
  silent:
    type: list
    elements: str
    description:
    - The control planes that could not be reached.
  leaving:
    type: list
    elements: str
    description:
    - The hosts that the run removes. If there are any, only what would spoil the removal is an obstacle.
  etcd_group:
    type: list
    elements: str
    description:
    - The hosts of the group C(etcd), whoever runs etcd.
  member_peer_urls:
    type: list
    elements: str
    description:
    - The peer URLs of the etcd member that bears this host's name, if a control plane could list it.
  kube_apiserver_address:
    type: str
    description:
    - This host's variable of that name, if the inventory sets it. It matters only to a removal.
  etcd_access_address:
    type: str
    description:
    - Likewise this host's own, for a removal.
  etcd_peer_url:
    type: str
    description:
    - Likewise this host's own, for a removal.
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
- name: Work out what Kubespray needs on this host
  kubejoin.cluster.kubespray_overrides:
    etcd_hosts: "{{ groups.etcd }}"
  register: overrides
"""

RETURN = r"""
discovery_address:
  type: str
  returned: success
  description:
  - The address to join through, as C(host:port).
variables:
  type: dict
  returned: success
  description:
  - The variables to set on this host.
defaults:
  type: dict
  returned: success
  description:
  - The variables to set on it unless the inventory does.
additions:
  type: dict
  returned: success
  description:
  - The items to add to its list variables.
peer_variables:
  type: list
  returned: success
  description:
  - The variables to set on control planes whether or not they are in the run, each with C(host), C(name) and C(value).
bind_addresses:
  type: list
  returned: success
  description:
  - The specific bind addresses of all API servers.
repoint_kube_proxy:
  type: bool
  returned: success
  description:
  - Whether Kubespray may leave kube-proxy on one control plane, although there is a local proxy.
obstacles:
  type: list
  returned: success
  description:
  - What no variable can mend, each with C(reason), C(msg) and C(hint).
  contains:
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
"""

ARGUMENT_SPEC = r"""
{
  "kube_version": {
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
  "loadbalancer_apiserver_port": {
    "type": "int",
    "no_log": false
  },
  "etcd_hosts": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "apiserver_flags": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "blank": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "joined": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "inherited_manifests": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "upgrade": {
    "type": "bool",
    "default": false,
    "no_log": false
  },
  "kube_vip_enabled": {
    "type": "bool",
    "default": false,
    "no_log": false
  },
  "silent": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "leaving": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "etcd_group": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "member_peer_urls": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "kube_apiserver_address": {
    "type": "str",
    "no_log": false
  },
  "etcd_access_address": {
    "type": "str",
    "no_log": false
  },
  "etcd_peer_url": {
    "type": "str",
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
