# Generated from the Rust definition by `make stubs`. Do not edit.
"""Documentation and argument specification. The action plugin runs the real module, a binary."""

import json

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = r"""
module: kube_cluster_report
short_description: Tabulate what a run would do with an inventory, and what stands in its way
description:
- 'Finds layouts that cannot work: a bind address shared by control planes, a control plane on loopback, and an address that several hosts have. With C(plan), it adds the plan''s refusals and notes, and the findings of each host.'
- 'The module runs on the controller and dials nothing. It does not fail on a finding: see C(report.ok).'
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
      role:
        type: str
        required: true
        description:
        - C(worker) or C(control_plane).
      host:
        type: raw
        required: true
        description:
        - Its name and addresses.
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
      inventory:
        type: dict
        description:
        - The cluster's variables as this host sees them.
        suboptions:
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
      discovery:
        type: dict
        description:
        - Its C(kube_discovery_address) result. A playbook takes it from C(kubejoin_discovery).
      preflight:
        type: dict
        description:
        - Its C(join_preflight) result. A playbook takes it from C(kubejoin_preflight).
      vacancy:
        type: dict
        description:
        - 'The result of C(wait_node) with C(state: vacant) for its name. A playbook takes it from C(kubejoin_vacancy).'
      refusal:
        type: dict
        description:
        - The result of a task at which a run would stop before it changes the host. A playbook takes it from C(kubejoin_refusal).
      ports:
        type: list
        elements: dict
        description:
        - Its C(kube_port_check) results. A playbook takes them from C(kubejoin_ports).
  control_plane_group:
    type: str
    description:
    - The group from which a playbook takes the control planes. By default C(kube_control_plane), or else C(kube-master).
  worker_group:
    type: str
    description:
    - The group from which a playbook takes the workers. By default C(kube_node), or else C(kube-node).
  plan:
    type: dict
    description:
    - The result of C(kube_cluster_plan). Without it, the report rests on the inventory alone.
  distribution:
    type: str
    choices:
    - kubeadm
    - k0s
    - k3s
    - rke2
    description:
    - The cluster's distribution, which decides the port of each join. By default C(kubeadm).
  prefer:
    type: str
    default: load_balancer
    choices:
    - load_balancer
    - control_plane
    description:
    - What comes first when there is a shared endpoint, as in C(kube_discovery_address).
  variables:
    type: dict
    description:
    - As in C(kube_cluster_plan).
  other_groups:
    type: list
    elements: str
    description:
    - As in C(kube_cluster_plan).
author:
- The kubejoin maintainers
"""

EXAMPLES = r"""
- name: Review the inventory
  kubejoin.cluster.kube_cluster_report:
  register: review
  run_once: true

- name: Stop on a layout that cannot work
  ansible.builtin.assert:
    that: review.report.ok
    fail_msg: "{{ review.lines }}"
  run_once: true
"""

RETURN = r"""
report:
  type: dict
  returned: success
  description:
  - The report as data.
  contains:
    ok:
      type: bool
      returned: success
      description:
      - Whether no finding is an error.
    offline:
      type: bool
      returned: success
      description:
      - Whether the report rests on the inventory alone.
    summary:
      type: str
      returned: success
      description:
      - The verdict, in one sentence.
    kubernetes_version:
      type: str
      returned: when it applies
      description:
      - The release that the cluster runs, or that a new one gets, if that is known.
    endpoint:
      type: str
      returned: when it applies
      description:
      - The endpoint that the cluster uses, or that a new one gets, if that is known.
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
    hosts:
      type: list
      returned: success
      description:
      - The rows of the table, in the inventory's order.
      contains:
        host:
          type: str
          returned: success
          description:
          - Its inventory name.
        role:
          type: str
          returned: success
          description:
          - C(worker) or C(control_plane).
        state:
          type: str
          returned: when it applies
          description:
          - Its state, if it was asked.
        action:
          type: str
          returned: success
          description:
          - What a run would do. Offline, what it would do with blank hosts.
        address:
          type: str
          returned: when it applies
          description:
          - The C(host:port) that it would join through.
        why:
          type: str
          returned: success
          description:
          - Why that address, or why none.
        days_left:
          type: int
          returned: when it applies
          description:
          - The days until the first of its certificates expires, the kubelet's aside.
        kubelet_days_left:
          type: int
          returned: when it applies
          description:
          - The same for its kubelet's.
    stages:
      type: list
      returned: success
      description:
      - The stages of a run, as C(kube_cluster_plan) gives them.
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
    findings:
      type: list
      returned: success
      description:
      - The findings, gravest first. One that several hosts share is listed once.
      contains:
        severity:
          type: str
          returned: success
          description:
          - C(error), C(warning) or C(info).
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
lines:
  type: list
  returned: success
  description:
  - 'The report as text: an aligned table, the findings with their remedies, and the verdict.'
"""

ARGUMENT_SPEC = r"""
{
  "hosts": {
    "type": "list",
    "elements": "dict",
    "required": true,
    "no_log": false
  },
  "control_plane_group": {
    "type": "str",
    "no_log": false
  },
  "worker_group": {
    "type": "str",
    "no_log": false
  },
  "plan": {
    "type": "dict",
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
  "prefer": {
    "type": "str",
    "default": "load_balancer",
    "choices": [
      "load_balancer",
      "control_plane"
    ],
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
  }
}
"""


def main() -> None:
    module = AnsibleModule(argument_spec=json.loads(ARGUMENT_SPEC), supports_check_mode=True)
    module.fail_json(msg="This file only documents the module. Call it by its name in the collection.")


if __name__ == "__main__":
    main()
