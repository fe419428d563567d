---
argument_specs:
  main:
    short_description: Create, grow, repair, shrink, back up, recover or upgrade a cluster
    description:
      - Asks every host what it is, makes one plan, and then founds, joins or mends. Needs C(become), and a play over
        both groups with the linear strategy and no C(serial).
      - Addresses come from Kubespray's inventory variables, such as C(ip), C(kube_apiserver_bind_address) and
        C(loadbalancer_apiserver). See M(kubejoin.cluster.kube_discovery_address).
      - The variables of the role C(kubejoin.cluster.prepare) apply too.
    options:
      kubejoin_mode:
        description: V(cluster) founds, joins and repairs, V(scale) only joins, and V(repair) only repairs. The others do as their playbooks do.
        type: str
        choices: [cluster, scale, repair, remove, backup, recover, upgrade]
        default: cluster
      kubejoin_distribution:
        description:
          - What the cluster runs. A host of another distribution is refused.
          - With V(k0s), V(k3s) and V(rke2), that program is on each new host or in C(kubejoin_binaries_dir). Networks that
            are not set are the distribution's own, and a run names the variables that do not apply.
        type: str
        choices: [kubeadm, k0s, k3s, rke2]
        default: kubeadm
      kubejoin_control_plane_group:
        description: The control planes' group. By default C(kube_control_plane), or else C(kube-master).
        type: str
      kubejoin_worker_group:
        description: The workers' group. By default C(kube_node), or else C(kube-node).
        type: str
      kube_version:
        description:
          - The Kubernetes release of a new cluster, and of new hosts, where it must be the cluster's minor release. Only V(upgrade) takes members to it.
          - By default the running cluster's, and 1.34.3 for a new one.
        type: str
      bin_dir:
        description: The folder of the Kubernetes programs on the hosts.
        type: str
        default: /usr/local/bin
      cluster_name:
        description: A new cluster's name.
        type: str
        default: cluster.local
      dns_domain:
        description: A new cluster's DNS domain. By default O(cluster_name).
        type: str
      kube_pods_subnet:
        description: A new cluster's pod network, or one for each IP family, separated by a comma.
        type: str
        default: 10.233.64.0/18
      kube_service_addresses:
        description: A new cluster's Service network, or one for each IP family, separated by a comma.
        type: str
        default: 10.233.0.0/18
      kube_pods_subnet_ipv6:
        description: A new cluster's pod network when C(ipv6_stack) is true or C(ipv4_stack) is false.
        type: str
        default: fd85:ee78:d8a6:8700::/56
      kube_service_addresses_ipv6:
        description: A new cluster's Service network in the same cases.
        type: str
        default: fd85:ee78:d8a6:8607::1000/116
      kube_network_node_prefix:
        description: The prefix length of each node's share of a new cluster's IPv4 pod network. By default 24.
        type: int
      kube_network_node_prefix_ipv6:
        description: The same for IPv6. By default 64.
        type: int
      kube_image_repo:
        description: Where a new cluster's images come from. By default kubeadm's own repository.
        type: str
      kube_override_hostname:
        description: The Node's name. By default the inventory name.
        type: str
      supplementary_addresses_in_ssl_keys:
        description: Names for the API servers' certificates, besides the inventory's addresses. Running kubeadm control planes get new ones too.
        type: list
        elements: str
        default: []
      loadbalancer_apiserver_type:
        description: The local proxy that C(loadbalancer_apiserver_localhost) turns on, V(haproxy) or V(nginx). By default the members', or else V(haproxy).
        type: str
      loadbalancer_apiserver_port:
        description: Its port on 127.0.0.1. By default the members', or else the API port.
        type: int
      haproxy_image_repo:
        description: The image of that proxy, with O(haproxy_image_tag). By default the members', or else C(library/haproxy) in O(docker_image_repo).
        type: str
      haproxy_image_tag:
        description: By default V(3.2.19-alpine).
        type: str
      nginx_image_repo:
        description: The same for nginx, with O(nginx_image_tag).
        type: str
      nginx_image_tag:
        description: By default V(1.30.1-alpine).
        type: str
      docker_image_repo:
        description: A mirror of the registry that holds the official images of haproxy and nginx.
        type: str
      cri_socket:
        description: The container runtime's socket. By default kubeadm finds it, and the other distributions run their own.
        type: str
      kubeadm_patches_dir:
        description: The folder of kubeadm patches on the hosts. Pass it to C(kubeadm upgrade) too.
        type: str
        default: /etc/kubernetes/patches
      kubeadm_init_phases_skip:
        description: Phases of C(kubeadm init) to leave out, such as V(addon/kube-proxy).
        type: list
        elements: str
        default: []
      kubejoin_kubeadm_overrides:
        description: Further kubeadm settings, under their kind, such as C(ClusterConfiguration). Mappings merge and lists add up.
        type: dict
        default: {}
      kubejoin_distribution_config:
        description: Further settings for a new k0s, k3s or RKE2 host, as k0s.yaml or config.yaml spells them. For k0s, C(flags) lists install flags.
        type: dict
        default: {}
      kubejoin_data_dir:
        description: The data folder of a new k0s, k3s or RKE2 host. A member's is read from its service.
        type: str
        default: ""
      kubejoin_prepare:
        description: Whether to install what a new host lacks.
        type: bool
        default: true
      kubejoin_prefer:
        description: What a kubeadm join tries first when there is a shared endpoint.
        type: str
        choices: [load_balancer, control_plane]
        default: load_balancer
      kubejoin_network_manifest:
        description: A network plugin's manifest, as a file on the controller or a URL. It is applied, server-side, where it differs from the cluster.
        type: str
        default: ""
      kubejoin_kubeconfig:
        description:
          - Where the administrator's kubeconfig goes on the controller. Empty for nowhere.
          - By default C(artifacts/kubeconfig.cfg) beside the inventory.
        type: str
      kubejoin_batch_size:
        description: How many workers are joined or mended, and how many kube-proxy pods are restarted, at a time.
        type: int
        default: 20
      kubejoin_probe_timeout:
        description: The seconds to wait for an answer from a server that should be up.
        type: float
        default: 10
      kubejoin_wait_timeout:
        description: The seconds to wait for a control plane or a Node to become ready. Unset, a node of RKE2 gets 900 to come up.
        type: float
        default: 240
      kubejoin_ca_cert_hash:
        description: The CA hashes (C(sha256:...)) of the cluster that is meant. They settle a conflict between CAs, and rule out an init.
        type: list
        elements: str
        default: []
      kubejoin_rejoin:
        description:
          - The hosts that may be reset and joined again, if they are half joined, orphaned or locked out. A complete member never is.
          - Such a host, or a blank one, also loses its former seat in etcd.
        type: list
        elements: str
        default: []
      kubejoin_remove_etcd_members:
        description: The names or IDs of dead etcd members that may be removed.
        type: list
        elements: str
        default: []
      kubejoin_renew_days:
        description: V(cluster) and V(repair) renew certificates that have fewer days left. Expired ones are always renewed.
        type: int
        default: 0
      kubejoin_remove:
        description:
          - For V(remove), the hosts to take out, or Nodes that the inventory no longer has.
          - For V(recover), the control planes that are gone for good.
        type: list
        elements: str
        default: []
      kubejoin_destroy:
        description: Whether V(remove) may take the last control plane, which deletes the cluster's data.
        type: bool
        default: false
      kubejoin_drain_timeout:
        description: The seconds for one node's evictions. Past them the node is uncordoned, and the run names the pod and its budget.
        type: float
        default: 300
      kubejoin_drain_force:
        description: Whether a drain deletes the pods that cannot be evicted, and those with no controller.
        type: bool
        default: false
      kubejoin_backup_dir:
        description: The folder on the controller to which each backup adds a file. By default C(artifacts/backups) beside the inventory.
        type: str
      kubejoin_recover_from:
        description: The control plane that V(recover) starts from, with its own etcd data unless there is O(kubejoin_snapshot).
        type: str
        default: ""
      kubejoin_snapshot:
        description: A backup or a plain etcd snapshot on the controller, for V(recover) to restore.
        type: str
        default: ""
      kubejoin_roll_back:
        description: Whether it may be restored on a cluster that has a quorum, which loses all that was written since.
        type: bool
        default: false
      kubejoin_max_unavailable:
        description: How many workers V(upgrade) drains at a time, as a number or as a share such as V(20%).
        type: raw
        default: 1
      node_labels:
        description: The Node's labels, as a mapping. Only those that kubejoin has set are ever taken off again.
        type: raw
      node_taints:
        description: The Node's taints, as a list of C(key=value:Effect). A new Node registers with them.
        type: raw
