# Generated from the Rust definition by `make stubs`. Do not edit.
"""Documentation and argument specification. The action plugin runs the real module, a binary."""

import json

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = r"""
module: kube_cluster_plan
short_description: Decide what to do with every host of an inventory
description:
- The leader is a live member, whatever the inventory's order. A cluster is founded only if every host is in the run, answered and is blank, and none of them found an API server.
- The module runs on the controller and dials nothing. It does not fail on a host that it refuses. In a playbook, the inventory options are filled as for C(kube_discovery_address).
attributes:
  check_mode:
    description: Writes nothing and predicts C(changed).
    support: full
  diff_mode:
    description: Shows what changes, without secrets.
    support: none
options:
  hosts:
    type: list
    elements: dict
    required: true
    description:
    - Every host of the cluster, in order. A playbook fills it from the two groups.
    suboptions:
      name:
        type: str
        required: true
        description:
        - Its inventory name.
      role:
        type: str
        required: true
        description:
        - C(worker) or C(control_plane).
      node_name:
        type: str
        description:
        - The name that its Node is to have. By default C(name). A playbook fills it from C(kube_override_hostname).
      kubernetes_version:
        type: str
        description:
        - The release that it gets, in place of the option of that name. A playbook takes this, C(node_name) and the bind addresses from the C(wishes) in C(info).
      kube_controller_manager_bind_address:
        type: str
        description:
        - Where its controller manager is to listen.
      kube_scheduler_bind_address:
        type: str
        description:
        - Where its scheduler is to listen.
      node_labels:
        type: raw
        description:
        - Its Node's labels, as for C(kube_node_labels).
      node_taints:
        type: raw
        description:
        - Its Node's taints.
      addresses:
        type: dict
        description:
        - A worker's C(ip) and its other addresses, under the keys of C(control_planes). Malformed ones count as unknown.
      info:
        type: dict
        description:
        - Its C(kube_node_info) result. A failed, skipped or missing one counts as no answer.
  distribution:
    type: str
    choices:
    - kubeadm
    - k0s
    - k3s
    - rke2
    description:
    - The cluster's distribution, which decides the ports in C(joins). By default C(kubeadm).
  worker_group:
    type: str
    description:
    - The group from which a playbook takes the workers. By default C(kube_node), or else C(kube-node).
  info_variable:
    type: str
    description:
    - The variable in which a playbook finds each host's C(kube_node_info) result. By default C(kubejoin_node_info).
  limit:
    type: list
    elements: str
    description:
    - The hosts that this run may act on. A playbook fills it with the hosts of the play. By default all.
  ca_cert_hash:
    type: list
    elements: str
    description:
    - The CA hashes of the cluster that is meant. They settle a conflict between CAs, and rule out an init.
  kubernetes_version:
    type: str
    description:
    - The release that new hosts get. They are refused if the cluster runs another minor release. By default the cluster's.
  default_version:
    type: str
    description:
    - The release of a new cluster, if neither that option nor its founder names one.
  allow_init:
    type: bool
    default: true
    description:
    - Whether a new cluster may be founded.
  rejoin:
    type: list
    elements: str
    description:
    - The hosts that may be reset and joined again, if they are half joined, orphaned or locked out. A complete member never is. Such a host, or a blank one, also loses its former seat in etcd.
  remove_etcd_members:
    type: list
    elements: str
    description:
    - The names or IDs of stale etcd members that may be removed.
  batch_size:
    type: int
    default: 20
    description:
    - How many workers are joined or repaired at a time.
  variables:
    type: dict
    description:
    - The names of the inventory's variables, each with whether its value is anything but false or empty. Those that look meant for the roles and have no effect are named. A playbook fills it if it is C(true).
  other_groups:
    type: list
    elements: str
    description:
    - The same for the groups that have a host which is neither a control plane nor a worker.
  settings:
    type: dict
    description:
    - The cluster's variables for certificates, the local proxy, a removal, a recovery and an upgrade.
    suboptions:
      supplementary_addresses_in_ssl_keys:
        type: list
        elements: str
        description:
        - Further names for the API servers' certificates.
      loadbalancer_apiserver_type:
        type: str
        choices:
        - haproxy
        - nginx
        description:
        - The local proxy's kind. By default the members', or else C(haproxy).
      loadbalancer_apiserver_port:
        type: int
        description:
        - Its port. By default the members', or else the API port.
      founding:
        type: dict
        description:
        - What the inventory sets of that which only a new cluster takes, such as C(dns_domain). A playbook fills it.
      kubejoin_remove:
        type: list
        elements: str
        description:
        - The hosts or Nodes to remove.
      kubejoin_destroy:
        type: bool
        default: false
        description:
        - Whether the last control plane may be among them.
      kubejoin_renew_days:
        type: int
        default: 0
        description:
        - Certificates with fewer days left are renewed.
      kubejoin_recover_from:
        type: str
        description:
        - The control plane that a recovery starts from.
      kubejoin_snapshot:
        type: str
        description:
        - The file that it restores.
      kubejoin_roll_back:
        type: bool
        default: false
        description:
        - Whether it may do so although etcd has a quorum.
      kubejoin_max_unavailable:
        type: str
        description:
        - 'How many workers an upgrade drains at a time: a number, or a share such as C(20%).'
      inventory_sources:
        type: list
        elements: str
        description:
        - The run's inventories, for the commands that hints show.
  intent:
    type: dict
    description:
    - What the run is for. With it, the plan has C(stages).
    suboptions:
      mode:
        type: str
        default: cluster
        choices:
        - cluster
        - scale
        - repair
        - remove
        - backup
        - recover
        - upgrade
        description:
        - C(cluster) founds, joins and repairs, C(scale) only joins, and C(repair) only repairs. The others do as they are called.
      network_manifest:
        type: bool
        default: false
        description:
        - Whether there is a network plugin's manifest to apply.
      kubeconfig:
        type: bool
        default: false
        description:
        - Whether the administrator's kubeconfig is to be saved on the controller.
      only_checks:
        type: bool
        default: false
        description:
        - Whether the run only looks for what stands in the way of its C(stages).
      is_second:
        type: bool
        default: false
        description:
        - Whether this plan follows a stage that has C(plans_again).
  before_facts:
    type: bool
    default: false
    description:
    - Whether a playbook passes over variables that it cannot evaluate, as before facts are gathered.
  warn:
    type: bool
    default: true
    description:
    - Whether the C(notes) are warnings too.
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
- name: Ask every host
  kubejoin.cluster.kube_node_info:
    servers: [198.51.100.100]
  register: kubejoin_node_info
  ignore_unreachable: true

- name: Decide for all of them
  kubejoin.cluster.kube_cluster_plan:
  run_once: true
  register: plan
"""

RETURN = r"""
leader:
  type: str
  returned: when it applies
  description:
  - The live control plane that serves the joins, or the one that founds the cluster.
leaderless:
  type: dict
  returned: when it applies
  description:
  - If there is none, why, as a C(reason), a C(msg) and a C(hint).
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
refusal:
  type: dict
  returned: when it applies
  description:
  - Why a removal, a backup, a recovery or an upgrade does not begin, in the same form.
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
hosts:
  type: dict
  returned: success
  description:
  - For each host, its C(role), C(state) and C(action), with the C(reason), C(msg) and C(hint) for that action.
  - The actions are C(init), C(join), C(keep), C(skip) and C(refuse); C(resume_init) and C(resume_join), which complete an interrupted run; and C(reinit) and C(rejoin), which reset the host first and need C(rejoin). With C(intent) there are also C(renew), C(remove) and C(restore).
join_waves:
  type: list
  returned: success
  description:
  - 'The hosts to join, in groups: each control plane alone, then the workers in batches.'
repair_waves:
  type: list
  returned: success
  description:
  - The members to keep in repair, in groups of the same kind.
etcd_removals:
  type: list
  returned: success
  description:
  - The IDs of the etcd members to remove before any join.
etcd_troubles:
  type: list
  returned: success
  description:
  - Each other member of etcd that is no healthy voter, as a C(reason), a C(msg) and a C(hint).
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
etcd_not_checked:
  type: str
  returned: when it applies
  description:
  - Why etcd's members were not checked, if they were not.
endpoint:
  type: str
  returned: when it applies
  description:
  - The endpoint that the running cluster should use.
endpoint_ready:
  type: bool
  returned: success
  description:
  - Whether the leader found it ready.
servers:
  type: list
  returned: success
  description:
  - The single control planes, live ones first.
candidates:
  type: list
  returned: success
  description:
  - 'The inventory''s shared endpoint and its control planes: the C(servers) for C(kube_node_info).'
joins:
  type: dict
  returned: success
  description:
  - For C(worker) and C(control_plane), the C(endpoint), C(servers) and C(candidates) on the port that this role joins on.
shared_endpoint:
  type: str
  returned: when it applies
  description:
  - The inventory's shared endpoint, whether or not the cluster runs.
ca_cert_hash:
  type: list
  returned: success
  description:
  - The hashes of the cluster's CA.
kubernetes_version:
  type: str
  returned: when it applies
  description:
  - The release that the cluster runs, or that a new one gets.
peers:
  type: list
  returned: success
  description:
  - The control planes that the cluster has or gets, as the C(peers) of C(kube_port_check).
  contains:
    name:
      type: str
      returned: success
      description:
      - ''
    address:
      type: str
      returned: success
      description:
      - ''
    role:
      type: str
      returned: success
      description:
      - ''
    port:
      type: int
      returned: success
      description:
      - The port of its API server.
    up:
      type: bool
      returned: success
      description:
      - Whether it has just answered.
whole_cluster:
  type: bool
  returned: success
  description:
  - Whether the run may act on every host, and so on what they all share.
inheritance:
  type: dict
  returned: when it applies
  description:
  - What the configuration of a running kubeadm cluster asks of a further control plane, for C(kubeadm_config).
  contains:
    files:
      type: list
      returned: when it applies
      description:
      - The paths that the components need on the host.
      contains:
        path:
          type: str
          returned: success
          description:
          - Its path on the host.
        named_by:
          type: str
          returned: success
          description:
          - The flag or volume that names it.
        digest:
          type: str
          returned: when it applies
          description:
          - For the encryption configuration, which must be the same everywhere, the SHA-256 of what it says.
    etcd_addresses:
      type: list
      returned: when it applies
      description:
      - The specific addresses in etcd's C(extraArgs), which only one host can have.
    advertise_address:
      type: str
      returned: when it applies
      description:
      - The address that every API server would advertise.
    external_etcd:
      type: bool
      returned: when it applies
      description:
      - Whether etcd is external, so that control planes run none.
    pins_etcd:
      type: bool
      returned: when it applies
      description:
      - Whether the tag of etcd's image is set, so that an upgrade leaves it.
    cert_sans:
      type: list
      returned: when it applies
      description:
      - The further names of a new API server's certificate.
    certificates_dir:
      type: str
      returned: when it applies
      description:
      - The folder of the certificates.
    volumes:
      type: list
      returned: when it applies
      description:
      - The components' volumes in /etc/kubernetes.
    settings:
      type: dict
      returned: when it applies
      description:
      - The cluster's name, domain, networks and image repository, by their variables' names.
notes:
  type: list
  returned: success
  description:
  - What stops no run but should be known, each as a C(reason), a C(msg), a C(hint) and the C(hosts) that it concerns.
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
    hosts:
      type: list
      returned: success
      description:
      - The hosts that it concerns. Empty if it concerns the cluster.
condition:
  type: dict
  returned: when it applies
  description:
  - How a running cluster is.
  contains:
    api_servers:
      type: int
      returned: success
      description:
      - How many API servers are ready.
    etcd:
      type: dict
      returned: when it applies
      description:
      - As C(etcd_health) of C(kube_node_info).
    tolerated_failures:
      type: int
      returned: success
      description:
      - How many control planes or etcd members may fail, whichever they are, with the API still there for every node.
findings:
  type: list
  returned: success
  description:
  - What is wrong with it or soon will be, as in the report of C(kube_cluster_report).
mode:
  type: str
  returned: success
  description:
  - With C(intent), its mode.
lacking_facts:
  type: list
  returned: success
  description:
  - The hosts whose address is that of their default route, which no gathered fact tells yet.
outside_limit:
  type: list
  returned: success
  description:
  - The control planes that C(limit) leaves out. They are asked all the same.
stages:
  type: list
  returned: success
  description:
  - With C(intent), the stages of the run in order, each with its C(title) and its C(hosts).
  contains:
    title:
      type: str
      returned: success
      description:
      - What it does.
    hosts:
      type: list
      returned: success
      description:
      - The hosts that have steps in it.
    at_once:
      type: int
      returned: success
      description:
      - How many of them work at a time. 0 is all.
    needs:
      type: list
      returned: success
      description:
      - The stages none of whose hosts may have failed when a host begins this one.
      contains:
        stage:
          type: int
          returned: success
          description:
          - Its place among the stages.
        msg:
          type: str
          returned: success
          description:
          - What a host that is held back is told, with C({}) for the hosts that failed.
    can_wait:
      type: bool
      returned: success
      description:
      - Whether it is left for a later run, with no failure, if a need is unmet or a host has left something undone.
    plans_again:
      type: bool
      returned: when it applies
      description:
      - Whether it is a second survey and plan, in place of steps. It is left out after any failure.
schedule:
  type: dict
  returned: when it applies
  description:
  - With C(intent), each host's steps, for C(kube_step). In a playbook it is kept for that module, and not returned.
"""

ARGUMENT_SPEC = r"""
{
  "hosts": {
    "type": "list",
    "elements": "dict",
    "required": true,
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
  "worker_group": {
    "type": "str",
    "no_log": false
  },
  "info_variable": {
    "type": "str",
    "no_log": false
  },
  "limit": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "ca_cert_hash": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "kubernetes_version": {
    "type": "str",
    "no_log": false
  },
  "default_version": {
    "type": "str",
    "no_log": false
  },
  "allow_init": {
    "type": "bool",
    "default": true,
    "no_log": false
  },
  "rejoin": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "remove_etcd_members": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "batch_size": {
    "type": "int",
    "default": 20,
    "no_log": false
  },
  "variables": {
    "type": "dict",
    "no_log": false
  },
  "other_groups": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "settings": {
    "type": "dict",
    "no_log": false
  },
  "intent": {
    "type": "dict",
    "no_log": false
  },
  "before_facts": {
    "type": "bool",
    "default": false,
    "no_log": false
  },
  "warn": {
    "type": "bool",
    "default": true,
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
