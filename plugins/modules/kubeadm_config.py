# Generated from the Rust definition by `make stubs`. Do not edit.
"""Documentation and argument specification. The action plugin runs the real module, a binary."""

import json

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = r"""
module: kubeadm_config
short_description: Write this host's configuration for kubeadm init or kubeadm join
description:
- A specific bind address is also the advertise address, and every control plane's address is among the certificate's names. An address that the host does not have is refused.
- A join uses file discovery, which names the CA and stays on C(server) even if the cluster's endpoint is dead.
- In a playbook, the inventory options are filled as for C(kube_discovery_address).
attributes:
  check_mode:
    description: Writes nothing and predicts C(changed).
    support: full
  diff_mode:
    description: Shows what changes, without secrets.
    support: full
options:
  operation:
    type: str
    required: true
    choices:
    - init
    - join
    description:
    - The kubeadm command that the configuration is for.
  path:
    type: str
    description:
    - The file to write. For a join, a discovery kubeconfig is written beside it. With no path, the host is only checked.
  role:
    type: str
    required: true
    description:
    - C(worker) or C(control_plane).
  host:
    type: raw
    required: true
    description:
    - This host's variables, in the form of an entry of C(control_planes). A playbook fills it.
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
  node_name:
    type: str
    description:
    - The Node's name. By default C(node), in lower case.
  schedulable:
    type: bool
    default: false
    description:
    - Whether a control plane is left untainted, so that it also runs ordinary pods.
  taints:
    type: raw
    description:
    - The taints that the Node registers with, as for C(kube_node_labels).
  local_addresses:
    type: list
    elements: str
    description:
    - Further addresses that this host must have, such as the other components' bind addresses.
  cri_socket:
    type: str
    description:
    - The container runtime's socket. By default kubeadm finds it.
  patches_dir:
    type: str
    description:
    - The folder of kubeadm patches.
  overrides:
    type: dict
    description:
    - Further settings, under the kind that they belong to, such as C(ClusterConfiguration) or C(KubeletConfiguration). kubeadm's kinds are v1beta4. Mappings merge and lists add up.
  check_inheritance:
    type: bool
    default: false
    description:
    - Whether to refuse a control plane that lacks a file or an address which the cluster's configuration names.
  inheritance:
    type: dict
    description:
    - What that configuration asks for, as C(kube_node_info) or this module returns it. By default it is read from C(overrides).
    suboptions:
      files:
        type: list
        elements: dict
        description:
        - The paths that the components need on the host.
        suboptions:
          path:
            type: str
            required: true
            description:
            - Its path on the host.
          named_by:
            type: str
            required: true
            description:
            - The flag or volume that names it.
          digest:
            type: str
            description:
            - For the encryption configuration, which must be the same everywhere, the SHA-256 of what it says.
      etcd_addresses:
        type: list
        elements: str
        description:
        - The specific addresses in etcd's C(extraArgs), which only one host can have.
      advertise_address:
        type: str
        description:
        - The address that every API server would advertise.
      external_etcd:
        type: bool
        default: false
        description:
        - Whether etcd is external, so that control planes run none.
      pins_etcd:
        type: bool
        default: false
        description:
        - Whether the tag of etcd's image is set, so that an upgrade leaves it.
      cert_sans:
        type: list
        elements: str
        description:
        - The further names of a new API server's certificate.
      certificates_dir:
        type: str
        description:
        - The folder of the certificates.
      volumes:
        type: list
        elements: str
        description:
        - The components' volumes in /etc/kubernetes.
      settings:
        type: dict
        description:
        - The cluster's name, domain, networks and image repository, by their variables' names.
  kubernetes_version:
    type: str
    description:
    - For C(init), the version to run. By default that of the kubeadm on the path.
  cluster_name:
    type: str
    description:
    - For C(init), the cluster's name.
  dns_domain:
    type: str
    description:
    - For C(init), the cluster's DNS domain.
  image_repository:
    type: str
    description:
    - For C(init), where the control plane's images come from.
  pod_subnet:
    type: list
    elements: str
    description:
    - For C(init), the pods' network, or one for each IP family.
  service_subnet:
    type: list
    elements: str
    description:
    - For C(init), the Services' network, or one for each IP family.
  pod_subnet_ipv6:
    type: list
    elements: str
    description:
    - For C(init), the pods' IPv6 network. With C(ipv6_stack) it is added, and without C(ipv4_stack) it stands alone.
  service_subnet_ipv6:
    type: list
    elements: str
    description:
    - The same for the Services.
  node_prefix:
    type: int
    description:
    - For C(init), the prefix length of each Node's IPv4 pod network. By default the controller manager's, 24.
  node_prefix_ipv6:
    type: int
    description:
    - The same for IPv6, where the default is 64.
  cert_sans:
    type: list
    elements: str
    description:
    - For C(init), names for the API certificate besides the inventory's addresses.
  server:
    type: str
    description:
    - For C(join), the server to join through.
  ca_cert:
    type: str
    description:
    - For C(join), the cluster's CA, as a path or PEM text.
  token:
    type: str
    description:
    - For C(join), a bootstrap token.
  certificate_key:
    type: str
    description:
    - For the C(join) of a control plane, the key to the shared certificates.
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
- name: Write the configuration for a new cluster
  kubejoin.cluster.kubeadm_config:
    operation: init
    role: control_plane
    path: /root/kubeadm.yaml
    pod_subnet: 203.0.113.0/25
    overrides:
      KubeletConfiguration: {maxPods: 50}

- name: Write the configuration for a worker's join
  kubejoin.cluster.kubeadm_config:
    operation: join
    role: worker
    path: /run/kubeadm.yaml
    server: "{{ discovery.url }}"
    ca_cert: "{{ credentials.ca_cert }}"
    token: "{{ credentials.token }}"
"""

RETURN = r"""
node_name:
  type: str
  returned: success
  description:
  - The Node's name.
api_server:
  type: str
  returned: when it applies
  description:
  - For a control plane, the address that it advertises.
endpoint:
  type: str
  returned: when it applies
  description:
  - For C(init), the new cluster's endpoint.
etcd_peer_config:
  type: str
  returned: when it applies
  description:
  - For a control plane that reaches others from an address which it does not advertise, a configuration for C(kubeadm init phase certs etcd-peer). Without that certificate, the other members of etcd would turn it away.
inheritance:
  type: dict
  returned: success
  description:
  - What the cluster's configuration asks of every control plane.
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
files:
  type: list
  returned: success
  description:
  - The files that the configuration consists of. Those of a join hold secrets, so remove them afterwards.
"""

ARGUMENT_SPEC = r"""
{
  "operation": {
    "type": "str",
    "required": true,
    "choices": [
      "init",
      "join"
    ],
    "no_log": false
  },
  "path": {
    "type": "str",
    "no_log": false
  },
  "role": {
    "type": "str",
    "required": true,
    "no_log": false
  },
  "host": {
    "type": "raw",
    "required": true,
    "no_log": false
  },
  "node_name": {
    "type": "str",
    "no_log": false
  },
  "schedulable": {
    "type": "bool",
    "default": false,
    "no_log": false
  },
  "taints": {
    "type": "raw",
    "no_log": false
  },
  "local_addresses": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "cri_socket": {
    "type": "str",
    "no_log": false
  },
  "patches_dir": {
    "type": "str",
    "no_log": false
  },
  "overrides": {
    "type": "dict",
    "no_log": false
  },
  "check_inheritance": {
    "type": "bool",
    "default": false,
    "no_log": false
  },
  "inheritance": {
    "type": "dict",
    "no_log": false
  },
  "kubernetes_version": {
    "type": "str",
    "no_log": false
  },
  "cluster_name": {
    "type": "str",
    "no_log": false
  },
  "dns_domain": {
    "type": "str",
    "no_log": false
  },
  "image_repository": {
    "type": "str",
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
  "pod_subnet_ipv6": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "service_subnet_ipv6": {
    "type": "list",
    "elements": "str",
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
  "cert_sans": {
    "type": "list",
    "elements": "str",
    "no_log": false
  },
  "server": {
    "type": "str",
    "no_log": false
  },
  "ca_cert": {
    "type": "str",
    "no_log": true
  },
  "token": {
    "type": "str",
    "no_log": true
  },
  "certificate_key": {
    "type": "str",
    "no_log": true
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
