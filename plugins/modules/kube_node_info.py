# Generated from the Rust definition by `make stubs`. Do not edit.
"""Documentation and argument specification. The action plugin runs the real module, a binary."""

import json

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = r"""
module: kube_node_info
short_description: Find out whether this host is a member of a cluster
description:
- Asks for the host's own Node with the host's own credential, at its own server and at C(servers). An answer counts only from a server that the host's CA verifies. If none answers, or the host's files cannot be read, the state is C(unknown), never "not joined".
- A k0s, k3s or RKE2 node is also asked for wherever its own balancer listens or leads. A control plane of theirs that runs no kubelet is a member if the cluster accepts its administrator's certificate.
- The module does not fail on a state. Only C(absent) permits a join without the operator's consent.
attributes:
  check_mode:
    description: Writes nothing and predicts C(changed).
    support: full
  diff_mode:
    description: Shows what changes, without secrets.
    support: none
options:
  distribution:
    type: str
    choices:
    - kubeadm
    - k0s
    - k3s
    - rke2
    description:
    - The host's distribution. A node of another is C(foreign). By default it is detected.
  kubeconfig:
    type: str
    description:
    - The kubelet's kubeconfig. By default the distribution's own in C(data_dir).
  data_dir:
    type: str
    description:
    - The distribution's data folder. By default the one that holds C(kubeconfig), or else the one that its service uses.
  servers:
    type: list
    elements: str
    description:
    - The servers to ask besides the kubeconfig's own.
  ca_cert_hash:
    type: list
    elements: str
    description:
    - The CA hashes of the cluster that the host should belong to.
  wishes:
    type: dict
    description:
    - This host's C(node_name), C(kubernetes_version), labels, taints and bind addresses, for C(kube_cluster_plan). They are returned as they are. A task sees play variables, which the plan cannot read from other hosts.
  kubeadm_overrides:
    type: dict
    description:
    - As C(overrides) of C(kubeadm_config). A host that may yet create a cluster tells what they ask of its control planes.
  thorough:
    type: bool
    default: false
    description:
    - Whether a control plane also looks for what only a check, a removal or an upgrade needs to know.
  timeout:
    type: float
    default: 10.0
    description:
    - The limit for the whole call, in seconds.
author:
- The kubejoin maintainers
"""

EXAMPLES = r"""
- name: Ask whether this host has joined
  kubejoin.cluster.kube_node_info:
    servers: [198.51.100.11, 198.51.100.12]
  register: node

- name: Join only a blank host
  ansible.builtin.include_tasks: join.yml
  when: node.state == "absent"
"""

RETURN = r"""
state:
  type: str
  returned: success
  description:
  - 'C(absent): no trace of a cluster. C(partial): a join began and did not finish. C(member): the cluster returned this host''s Node to this host''s own credential. C(orphaned): it accepts the credential and has no such Node. C(foreign): the host belongs to another cluster. C(unknown): no server gave an answer to its credential.'
msg:
  type: str
  returned: when it applies
  description:
  - What the state rests on.
distribution:
  type: str
  returned: when it applies
  description:
  - The distribution that the host was judged as.
data_dir:
  type: str
  returned: when it applies
  description:
  - Its data folder.
service:
  type: str
  returned: when it applies
  description:
  - For k0s, k3s and RKE2, the systemd unit that runs the node.
service_flaws:
  type: list
  returned: when it applies
  description:
  - What is wrong with how that service is set up, each as a C(reason), a C(msg) and a C(hint).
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
kubelet_kubeconfig:
  type: str
  returned: when it applies
  description:
  - The kubelet's kubeconfig, if there is one.
admin_kubeconfig:
  type: str
  returned: when it applies
  description:
  - On a control plane, the administrator's kubeconfig.
node_name:
  type: str
  returned: when it applies
  description:
  - The Node's name, from the client certificate. A control plane that runs no kubelet has none.
role:
  type: str
  returned: when it applies
  description:
  - C(worker) or C(control_plane), by the files on the host.
ready:
  type: bool
  returned: when it applies
  description:
  - Whether the Node is Ready, or on a control plane that runs no kubelet, its API server.
kubelet_version:
  type: str
  returned: when it applies
  description:
  - The release of its kubelet, as its Node has it.
node:
  type: dict
  returned: when it applies
  description:
  - Its Node's labels and taints, whether that is cordoned, and kubejoin's annotations, in the form of a Node.
component_versions:
  type: list
  returned: when it applies
  description:
  - On a kubeadm control plane, the releases in its components' manifests.
server:
  type: str
  returned: when it applies
  description:
  - The server in the kubelet's kubeconfig.
server_reachable:
  type: bool
  returned: when it applies
  description:
  - Whether that server answered, verified by the host's CA. Null if it is silent and behind a C(proxy-url).
ca_cert_hash:
  type: list
  returned: when it applies
  description:
  - The hashes of the host's CA. An C(absent) host has one if the operator put it there for kubeadm to use.
has_ca_key:
  type: bool
  returned: when it applies
  description:
  - On an C(absent) host, whether that CA has its key beside it.
kubelet_configured:
  type: bool
  returned: when it applies
  description:
  - Whether kubeadm has written the kubelet's configuration. Without it, Kubespray takes the host for new.
host_etcd:
  type: str
  returned: when it applies
  description:
  - 'With kubeadm, the etcd on this host: a C(static_pod); a C(service); a C(service_on_pki), which keeps its certificates in kubeadm''s folder; or C(leftover) data that nothing uses.'
etcd_name:
  type: str
  returned: when it applies
  description:
  - The name of that static pod's member.
bind_addresses:
  type: dict
  returned: when it applies
  description:
  - On a kubeadm control plane, the addresses of its own that the components listen on, by their variables' names.
wishes:
  type: dict
  returned: when it applies
  description:
  - The option C(wishes).
credential_rejected:
  type: bool
  returned: when it applies
  description:
  - Whether a server of the host's own cluster turned its credential down, as after it has expired.
unfinished:
  type: str
  returned: when it applies
  description:
  - C(init) or C(join), if the roles began one here and did not see it through.
restart_pending:
  type: bool
  returned: when it applies
  description:
  - Whether the roles repointed its kubelet and were stopped before they restarted it.
kubeconfigs:
  type: list
  returned: when it applies
  description:
  - The host's kubeconfigs that may name the cluster's endpoint.
named_servers:
  type: list
  returned: when it applies
  description:
  - The C(server) that each of those, or a k3s or RKE2 agent's configuration, names at its C(path), and whether it C(works).
  contains:
    path:
      type: str
      returned: success
      description:
      - The file.
    server:
      type: str
      returned: success
      description:
      - The server that it names.
    resolves_to:
      type: list
      returned: when it applies
      description:
      - The addresses that its DNS name has on this host.
    local:
      type: bool
      returned: success
      description:
      - Whether that is one of this host's own addresses.
    works:
      type: bool
      returned: when it applies
      description:
      - Whether it is usable. Null if it answers 429, or is silent and behind a C(proxy-url).
inherits_bind_address:
  type: bool
  returned: when it applies
  description:
  - Whether a static pod's manifest has a bind address that is not this host's.
advertised_elsewhere:
  type: str
  returned: when it applies
  description:
  - The address that its API server advertises, if that is not this host's.
local_proxy:
  type: dict
  returned: when it applies
  description:
  - 'The static pod on this host that leads to every control plane: its C(kind), C(image), C(port) and C(servers).'
  contains:
    kind:
      type: str
      returned: success
      description:
      - C(haproxy) or C(nginx).
    image:
      type: str
      returned: when it applies
      description:
      - Its image, if that is known.
    port:
      type: int
      returned: success
      description:
      - Its port on 127.0.0.1.
    servers:
      type: list
      returned: success
      description:
      - The API servers that it leads to. Empty if its configuration is newer than its pod.
serving_certificate:
  type: dict
  returned: when it applies
  description:
  - On a kubeadm control plane, the C(names) in its API server's certificate, and whether it C(can_reissue) that.
  contains:
    names:
      type: list
      returned: success
      description:
      - What it is valid for.
    can_reissue:
      type: bool
      returned: success
      description:
      - Whether the CA's key is beside it.
certificates:
  type: list
  returned: when it applies
  description:
  - The kubelet's client certificate, the CAs, and a control plane's certificates.
  contains:
    name:
      type: str
      returned: success
      description:
      - As C(kubeadm certs) calls it, or C(kubelet) for the kubelet's client certificate.
    expires:
      type: str
      returned: success
      description:
      - The day on which it expires, in UTC.
    days_left:
      type: int
      returned: success
      description:
      - The whole days that are left by the host's clock. Negative once it has expired.
    can_renew:
      type: bool
      returned: when it applies
      description:
      - Whether the key of its CA is on the host.
clock:
  type: int
  returned: when it applies
  description:
  - The host's clock, in seconds since 1970.
pending:
  type: dict
  returned: when it applies
  description:
  - What a removal, a renewal, a recovery or an upgrade has begun here and not finished.
is_busy:
  type: bool
  returned: when it applies
  description:
  - Whether a step of another run is at that work now, as after its playbook was killed.
etcd_database:
  type: dict
  returned: when it applies
  description:
  - What the file of its own etcd holds, whether or not that runs.
  contains:
    revision:
      type: int
      returned: success
      description:
      - That of the last write.
    members:
      type: list
      returned: success
      description:
      - The members that it knows, as in C(etcd_members), but none counts as healthy.
    alarms:
      type: list
      returned: when it applies
      description:
      - The alarms that are raised.
cluster_seen_at:
  type: str
  returned: when it applies
  description:
  - On an C(absent) host, one of C(servers) at which some API server answers.
api_server:
  type: dict
  returned: when it applies
  description:
  - On a control plane, its own API server.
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
control_plane_endpoint:
  type: dict
  returned: when it applies
  description:
  - On a control plane, the endpoint that the cluster has on record.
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
agreed_endpoint:
  type: str
  returned: when it applies
  description:
  - On a kubeadm control plane, the endpoint that cluster-info and kubeadm-config agree on, unless kube-proxy is due for a restart.
local_proxy_pod:
  type: dict
  returned: when it applies
  description:
  - On a kubeadm control plane, the C(kind) and the C(image) of a local proxy that some node runs.
  contains:
    kind:
      type: str
      returned: success
      description:
      - C(haproxy) or C(nginx).
    image:
      type: str
      returned: when it applies
      description:
      - Its image, if that is known.
    port:
      type: int
      returned: success
      description:
      - Its port on 127.0.0.1.
ca_cert:
  type: str
  returned: when it applies
  description:
  - On a control plane, the cluster's CA as PEM text.
lacks_endpoint:
  type: bool
  returned: when it applies
  description:
  - On a kubeadm control plane, whether the cluster's configuration was read and has no C(controlPlaneEndpoint).
inheritance:
  type: dict
  returned: when it applies
  description:
  - On a kubeadm control plane, what the cluster's configuration asks of every further one.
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
networks:
  type: dict
  returned: when it applies
  description:
  - On a control plane of k0s, k3s or RKE2, its networks and its domain, by their variables' names.
pod_network_conflict:
  type: str
  returned: when it applies
  description:
  - On a kubeadm control plane that finds Flannel set up for another network than the pods', what it found.
nodes:
  type: list
  returned: when it applies
  description:
  - On a control plane whose administrator's kubeconfig works, the cluster's Nodes.
  contains:
    name:
      type: str
      returned: success
      description:
      - Its name.
    control_plane:
      type: bool
      returned: success
      description:
      - Whether it is labelled as a control plane.
    addresses:
      type: list
      returned: success
      description:
      - Its IP addresses.
    ready:
      type: bool
      returned: when it applies
      description:
      - Whether it is Ready.
    kubelet_version:
      type: str
      returned: when it applies
      description:
      - The release of its kubelet.
kubernetes_version:
  type: str
  returned: when it applies
  description:
  - On a control plane, the release of its API server.
kube_proxy_server:
  type: str
  returned: when it applies
  description:
  - On a kubeadm control plane, the server in kube-proxy's configuration.
candidates:
  type: list
  returned: when it applies
  description:
  - On a control plane, whether each of C(servers) is ready.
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
etcd:
  type: str
  returned: when it applies
  description:
  - On a control plane, C(stacked), C(external), or C(sqlite) where it has that in place of etcd.
etcd_members:
  type: list
  returned: when it applies
  description:
  - On a control plane with stacked etcd, its members.
  contains:
    id:
      type: str
      returned: success
      description:
      - Its ID, in hexadecimal as etcdctl shows it.
    name:
      type: str
      returned: success
      description:
      - Its name. Empty if it has never started.
    peer_urls:
      type: list
      returned: success
      description:
      - Where other members reach it.
    client_urls:
      type: list
      returned: success
      description:
      - Where clients reach it.
    learner:
      type: bool
      returned: success
      description:
      - Whether it has yet to be promoted, and so has no vote.
    healthy:
      type: bool
      returned: success
      description:
      - Whether this very member answered at its address and, with kubeadm, has a leader.
join_tokens:
  type: dict
  returned: when it applies
  description:
  - On a control plane, the IDs of the tokens that were made for one Node, each with that Node.
etcd_health:
  type: dict
  returned: when it applies
  description:
  - On a control plane, how its etcd is. With kubeadm, also an external one.
  contains:
    member:
      type: str
      returned: when it applies
      description:
      - The ID of the member that was asked first, which is the host's own if it has one.
    version:
      type: str
      returned: when it applies
      description:
      - The release of that member.
    voters:
      type: int
      returned: when it applies
      description:
      - How many members have a vote.
    unhealthy:
      type: list
      returned: when it applies
      description:
      - The names of those that do not answer, or have no leader.
    alarms:
      type: list
      returned: when it applies
      description:
      - The alarms that are raised, such as C(NOSPACE).
    size:
      type: int
      returned: when it applies
      description:
      - The bytes of the largest database.
    quota:
      type: int
      returned: when it applies
      description:
      - The bytes at which it takes no more writes.
returned_members:
  type: list
  returned: when it applies
  description:
  - With C(thorough), the etcd members from before a recovery that run again.
drift:
  type: dict
  returned: when it applies
  description:
  - On a kubeadm control plane, how C(kubeadm_overrides) differ from the cluster's configuration.
kube_proxy_server_before:
  type: str
  returned: when it applies
  description:
  - The server that kube-proxy had when an upgrade began, if that has not given it back yet.
kube_proxy_restart_pending:
  type: bool
  returned: when it applies
  description:
  - Whether kube-proxy's pods still run with an old configuration.
blocking_budgets:
  type: list
  returned: when it applies
  description:
  - With C(thorough), the PodDisruptionBudgets that allow no eviction.
  contains:
    name:
      type: str
      returned: success
      description:
      - Its namespace and name, with a slash between them.
    is_rigid:
      type: bool
      returned: success
      description:
      - Whether it would allow no eviction even if all its pods were healthy.
removed:
  type: list
  returned: when it applies
  description:
  - On a control plane, a digest of each name that C(remove.yml) has taken out.
etcd_not_checked:
  type: str
  returned: when it applies
  description:
  - On a control plane without C(etcd_members), why they were not checked.
etcd_uncertified_sources:
  type: dict
  returned: when it applies
  description:
  - On a control plane with stacked etcd, those of C(servers) that it reaches from an address which its etcd peer certificate lacks, each with that address.
"""

ARGUMENT_SPEC = r"""
{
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
  "kubeconfig": {
    "type": "str",
    "no_log": false
  },
  "data_dir": {
    "type": "str",
    "no_log": false
  },
  "servers": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "ca_cert_hash": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "wishes": {
    "type": "dict",
    "no_log": false
  },
  "kubeadm_overrides": {
    "type": "dict",
    "no_log": false
  },
  "thorough": {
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
