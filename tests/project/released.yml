# The public names of 376b02f, printed by public_names.py. None may go.
# `name=value` is a default, `name:word` a choice, and a bare option has no default.
playbooks: [check.yml, cluster.yml, kubespray.yml, repair.yml, scale.yml]
flags: [--help, --list, --stub, --version, -V, -h]
reasons: [dns, refused, timeout, closed, not_tls, wrong_port, wrong_ca, wrong_name, cert_expired, cert_not_yet_valid,
  unauthorized, not_ready, no_server, api_error, cluster_info_unreachable, anonymous_denied, token_unknown,
  token_bad_signature, name_taken, clock_skew, proxied, not_checked, node_not_ready, invalid_argument,
  invalid_token, wrong_role, too_large, no_address, loopback_address, shared_bind_address, duplicate_address,
  absent, member, not_in_limit, partial, unfinished, orphaned, unknown, foreign, unreachable, no_leader,
  conflicting_cas, version_skew, single_control_plane, etcd_member_stale, etcd_unhealthy, etcd_member_alive,
  etcd_quorum, etcd_peer_address, host_error, no_program, unsupported_cpu, internal_error, bind_address_unusable,
  local_proxy_misses, local_proxy_port, mixed_ports, balancer_on_loopback, balancer_ipv6, component_ipv6,
  shared_flag, second_cluster, inherited_address, etcd_peer_names, upgrade_check_misses]
module join_config options: [distribution, 'distribution:kubeadm', 'distribution:k0s', 'distribution:k3s',
  'distribution:rke2', operation, 'operation:init', 'operation:join', 'operation:check', role, node_name,
  node_ip, schedulable=false, data_dir, endpoint, cert_sans, token, server, agent_token, settings, overrides,
  root]
module join_config requires: [distribution, operation, role, node_name]
module join_config results: [node_name, runs_kubelet, service, rival_services, arguments, files, data_dir,
  kubelet_kubeconfig, admin_kubeconfig]
module join_credentials options: [state="present", 'state:present', 'state:absent', role, distribution,
  'distribution:kubeadm', 'distribution:k0s', 'distribution:k3s', 'distribution:rke2', data_dir, kubeconfig,
  servers, ttl, token, node_name, timeout=30.0]
module join_credentials requires: []
module join_credentials results: [distribution, server, kubeconfig, ca_cert_hash, ca_cert, token, token_id,
  expires, certificate_key, agent_token, settings]
module join_preflight options: [distribution, 'distribution:kubeadm', 'distribution:k0s', 'distribution:k3s',
  'distribution:rke2', server, servers, token, ca_cert, ca_cert_hash, role, node_name, discovery="token",
  'discovery:token', 'discovery:file', kubeconfig, timeout=10.0]
module join_preflight requires: []
module join_preflight results: [findings, findings.check, findings.reason, findings.severity, findings.msg,
  findings.hint, passed, server, candidates, candidates.url, candidates.usable, candidates.reason, candidates.msg,
  candidates.failed_checks, distribution, verified]
module join_token_rewrite options: [token, path, servers, mode="if_unreachable", 'mode:if_unreachable',
  'mode:always', role, distribution, 'distribution:kubeadm', 'distribution:k0s', 'distribution:k3s', 'distribution:rke2',
  server, timeout=10.0]
module join_token_rewrite requires: []
module join_token_rewrite results: [token, distribution, role, server, original_server, rewritten, pins_kubelet,
  verified, candidates, candidates.url, candidates.usable, candidates.reason, candidates.msg, candidates.failed_checks]
module k3s_server_address options: [servers, mode="if_unreachable", 'mode:if_unreachable', 'mode:always',
  endpoint, distribution, 'distribution:kubeadm', 'distribution:k0s', 'distribution:k3s', 'distribution:rke2',
  service, data_dir, ca_cert, root, backup=false, timeout=10.0]
module k3s_server_address requires: []
module k3s_server_address results: [server, original_server, distribution, path, source, service, pinned,
  backup_file, candidates, candidates.url, candidates.usable, candidates.reason, candidates.msg, candidates.failed_checks]
module kube_bind_address options: [kube_apiserver_bind_address, kube_controller_manager_bind_address,
  kube_scheduler_bind_address, patches_dir, kubernetes_version, manifests_dir, only_inherited=false]
module kube_bind_address requires: []
module kube_bind_address results: [patches, mended]
module kube_cluster_endpoint options: [endpoint, kubeconfig, mode="always", 'mode:if_unreachable', 'mode:always',
  kube_proxy_batch_size, timeout=120.0]
module kube_cluster_endpoint requires: [endpoint]
module kube_cluster_endpoint results: [endpoint, updated, kept, kube_proxy_restart_pending]
module kube_cluster_plan options: [hosts, hosts.name, hosts.role, hosts.node_name, hosts.info, distribution,
  'distribution:kubeadm', 'distribution:k0s', 'distribution:k3s', 'distribution:rke2', worker_group, info_variable,
  limit, ca_cert_hash, kubernetes_version, allow_init=true, rejoin, remove_etcd_members, batch_size=20,
  control_planes, control_planes.name, control_planes.address, control_planes.ip, control_planes.access_ip,
  control_planes.ip6, control_planes.access_ip6, control_planes.default_ipv4, control_planes.default_ipv6,
  control_planes.kube_apiserver_bind_address, control_planes.kube_apiserver_port, control_plane_group,
  node, kube_apiserver_port, kube_apiserver_bind_address, kube_apiserver_endpoint, loadbalancer_apiserver,
  loadbalancer_apiserver.address, loadbalancer_apiserver.port, loadbalancer_apiserver_localhost, apiserver_loadbalancer_domain_name,
  kubeadm_config_api_fqdn, first_kube_control_plane, first_kube_control_plane_address, ipv4_stack]
module kube_cluster_plan requires: [hosts]
module kube_cluster_plan results: [leader, leaderless, leaderless.reason, leaderless.msg, leaderless.hint,
  hosts, join_waves, repair_waves, etcd_removals, etcd_troubles, etcd_troubles.reason, etcd_troubles.msg,
  etcd_troubles.hint, etcd_not_checked, endpoint, endpoint_ready, servers, candidates, joins, shared_endpoint,
  ca_cert_hash]
module kube_cluster_report options: [hosts, hosts.role, hosts.host, hosts.host.name, hosts.host.address,
  hosts.host.ip, hosts.host.access_ip, hosts.host.ip6, hosts.host.access_ip6, hosts.host.default_ipv4,
  hosts.host.default_ipv6, hosts.host.kube_apiserver_bind_address, hosts.host.kube_apiserver_port, hosts.inventory,
  hosts.inventory.control_planes, hosts.inventory.control_planes.name, hosts.inventory.control_planes.address,
  hosts.inventory.control_planes.ip, hosts.inventory.control_planes.access_ip, hosts.inventory.control_planes.ip6,
  hosts.inventory.control_planes.access_ip6, hosts.inventory.control_planes.default_ipv4, hosts.inventory.control_planes.default_ipv6,
  hosts.inventory.control_planes.kube_apiserver_bind_address, hosts.inventory.control_planes.kube_apiserver_port,
  hosts.inventory.control_plane_group, hosts.inventory.node, hosts.inventory.kube_apiserver_port, hosts.inventory.kube_apiserver_bind_address,
  hosts.inventory.kube_apiserver_endpoint, hosts.inventory.loadbalancer_apiserver, hosts.inventory.loadbalancer_apiserver.address,
  hosts.inventory.loadbalancer_apiserver.port, hosts.inventory.loadbalancer_apiserver_localhost, hosts.inventory.apiserver_loadbalancer_domain_name,
  hosts.inventory.kubeadm_config_api_fqdn, hosts.inventory.first_kube_control_plane, hosts.inventory.first_kube_control_plane_address,
  hosts.inventory.ipv4_stack, hosts.discovery, hosts.preflight, hosts.vacancy, control_plane_group, worker_group,
  plan, distribution, 'distribution:kubeadm', 'distribution:k0s', 'distribution:k3s', 'distribution:rke2',
  prefer="load_balancer", 'prefer:load_balancer', 'prefer:control_plane']
module kube_cluster_report requires: [hosts]
module kube_cluster_report results: [report, report.ok, report.offline, report.summary, report.hosts,
  report.hosts.host, report.hosts.role, report.hosts.state, report.hosts.action, report.hosts.address,
  report.hosts.why, report.findings, report.findings.severity, report.findings.reason, report.findings.msg,
  report.findings.hint, report.findings.hosts, lines]
module kube_discovery_address options: [prefer="load_balancer", 'prefer:load_balancer', 'prefer:control_plane',
  probe=false, ca_cert, timeout=10.0, control_planes, control_planes.name, control_planes.address, control_planes.ip,
  control_planes.access_ip, control_planes.ip6, control_planes.access_ip6, control_planes.default_ipv4,
  control_planes.default_ipv6, control_planes.kube_apiserver_bind_address, control_planes.kube_apiserver_port,
  control_plane_group, node, kube_apiserver_port, kube_apiserver_bind_address, kube_apiserver_endpoint,
  loadbalancer_apiserver, loadbalancer_apiserver.address, loadbalancer_apiserver.port, loadbalancer_apiserver_localhost,
  apiserver_loadbalancer_domain_name, kubeadm_config_api_fqdn, first_kube_control_plane, first_kube_control_plane_address,
  ipv4_stack]
module kube_discovery_address requires: []
module kube_discovery_address results: [address, url, host, port, source, control_plane, explanation,
  verified, candidates, candidates.url, candidates.usable, candidates.reason, candidates.msg, candidates.failed_checks]
module kube_etcd_member options: [remove, even_if_healthy=false, distribution, 'distribution:kubeadm',
  'distribution:k0s', 'distribution:k3s', 'distribution:rke2', data_dir, timeout=30.0]
module kube_etcd_member requires: []
module kube_etcd_member results: [checked, members, members.id, members.name, members.peer_urls, members.client_urls,
  members.learner, members.healthy, removed, removed.id, removed.name, removed.peer_urls, removed.client_urls,
  removed.learner, removed.healthy]
module kube_node_info options: [distribution, 'distribution:kubeadm', 'distribution:k0s', 'distribution:k3s',
  'distribution:rke2', kubeconfig, data_dir, servers, ca_cert_hash, timeout=10.0]
module kube_node_info requires: []
module kube_node_info results: [state, msg, distribution, data_dir, service, kubelet_kubeconfig, admin_kubeconfig,
  node_name, role, ready, server, server_reachable, ca_cert_hash, credential_rejected, unfinished, restart_pending,
  kubeconfigs, cluster_seen_at, api_server, api_server.url, api_server.usable, api_server.reason, api_server.msg,
  api_server.failed_checks, control_plane_endpoint, control_plane_endpoint.url, control_plane_endpoint.usable,
  control_plane_endpoint.reason, control_plane_endpoint.msg, control_plane_endpoint.failed_checks, kubernetes_version,
  kube_proxy_server, candidates, candidates.url, candidates.usable, candidates.reason, candidates.msg,
  candidates.failed_checks, etcd, etcd_members, etcd_members.id, etcd_members.name, etcd_members.peer_urls,
  etcd_members.client_urls, etcd_members.learner, etcd_members.healthy, etcd_not_checked, etcd_uncertified_sources]
module kubeadm_config options: [operation, 'operation:init', 'operation:join', path, role, host, host.name,
  host.address, host.ip, host.access_ip, host.ip6, host.access_ip6, host.default_ipv4, host.default_ipv6,
  host.kube_apiserver_bind_address, host.kube_apiserver_port, node_name, schedulable=false, local_addresses,
  cri_socket, patches_dir, overrides, kubernetes_version, cluster_name, dns_domain, image_repository,
  pod_subnet, service_subnet, cert_sans, server, ca_cert, token, certificate_key, control_planes, control_planes.name,
  control_planes.address, control_planes.ip, control_planes.access_ip, control_planes.ip6, control_planes.access_ip6,
  control_planes.default_ipv4, control_planes.default_ipv6, control_planes.kube_apiserver_bind_address,
  control_planes.kube_apiserver_port, control_plane_group, node, kube_apiserver_port, kube_apiserver_bind_address,
  kube_apiserver_endpoint, loadbalancer_apiserver, loadbalancer_apiserver.address, loadbalancer_apiserver.port,
  loadbalancer_apiserver_localhost, apiserver_loadbalancer_domain_name, kubeadm_config_api_fqdn, first_kube_control_plane,
  first_kube_control_plane_address, ipv4_stack]
module kubeadm_config requires: [operation, role, host]
module kubeadm_config results: [node_name, api_server, endpoint, etcd_peer_config, files]
module kubeconfig_server options: [path, servers, mode="if_unreachable", 'mode:if_unreachable', 'mode:always',
  endpoint, backup=false, timeout=10.0]
module kubeconfig_server requires: [path]
module kubeconfig_server results: [server, original_server, pinned, backup_file, candidates, candidates.url,
  candidates.usable, candidates.reason, candidates.msg, candidates.failed_checks]
module kubespray_overrides options: [kube_version, kube_controller_manager_bind_address, kube_scheduler_bind_address,
  loadbalancer_apiserver_port, etcd_hosts, apiserver_flags, blank, joined, inherited_manifests, upgrade=false,
  control_planes, control_planes.name, control_planes.address, control_planes.ip, control_planes.access_ip,
  control_planes.ip6, control_planes.access_ip6, control_planes.default_ipv4, control_planes.default_ipv6,
  control_planes.kube_apiserver_bind_address, control_planes.kube_apiserver_port, control_plane_group,
  node, kube_apiserver_port, kube_apiserver_bind_address, kube_apiserver_endpoint, loadbalancer_apiserver,
  loadbalancer_apiserver.address, loadbalancer_apiserver.port, loadbalancer_apiserver_localhost, apiserver_loadbalancer_domain_name,
  kubeadm_config_api_fqdn, first_kube_control_plane, first_kube_control_plane_address, ipv4_stack]
module kubespray_overrides requires: []
module kubespray_overrides results: [discovery_address, variables, defaults, additions, peer_variables,
  bind_addresses, repoint_kube_proxy, obstacles, obstacles.reason, obstacles.msg, obstacles.hint]
module wait_apiserver options: [url, require="all", 'require:all', 'require:any', state="ready", 'state:ready',
  'state:live', 'state:reachable', ca_cert, kubeconfig, token, successes=1, components=false, manifests_dir,
  kubeadm_config, timeout=120.0]
module wait_apiserver requires: []
module wait_apiserver results: [elapsed, attempts, verified, targets, targets.name, targets.url, targets.status,
  targets.reason, targets.msg]
module wait_node options: [name, state="ready", 'state:ready', 'state:registered', 'state:vacant', allow_missing_network=false,
  heartbeat=false, kubeconfig, timeout=120.0]
module wait_node requires: [name]
module wait_node results: [registered, ready]
role check variables: [kubejoin_check_offline=false, kubejoin_check_json=""]
role check requires: []
role cluster variables: [kubejoin_mode="cluster", 'kubejoin_mode:cluster', 'kubejoin_mode:scale', 'kubejoin_mode:repair',
  kubejoin_distribution="kubeadm", 'kubejoin_distribution:kubeadm', 'kubejoin_distribution:k0s', 'kubejoin_distribution:k3s',
  'kubejoin_distribution:rke2', 'kubejoin_control_plane_group="{{ ''kube-master'' if ''kube-master'' in
    groups and ''kube_control_plane'' not in groups else ''kube_control_plane'' }}"', 'kubejoin_worker_group="{{
    ''kube-node'' if ''kube-node'' in groups and ''kube_node'' not in groups else ''kube_node'' }}"',
  kube_version="1.34.3", bin_dir="/usr/local/bin", cluster_name="cluster.local", 'dns_domain="{{ cluster_name
    }}"', kube_pods_subnet="10.233.64.0/18", kube_service_addresses="10.233.0.0/18", 'kube_pods_subnet_ipv6="fd85:ee78:d8a6:8700::/56"',
  'kube_service_addresses_ipv6="fd85:ee78:d8a6:8607::1000/116"', kube_image_repo, 'kube_override_hostname="{{
    inventory_hostname }}"', 'supplementary_addresses_in_ssl_keys=[]', cri_socket, kubeadm_patches_dir="/etc/kubernetes/patches",
  'kubeadm_init_phases_skip=[]', 'kubejoin_kubeadm_overrides={}', 'kubejoin_distribution_config={}', kubejoin_data_dir="",
  kubejoin_prepare=true, kubejoin_prefer="load_balancer", 'kubejoin_prefer:load_balancer', 'kubejoin_prefer:control_plane',
  kubejoin_network_manifest="", 'kubejoin_kubeconfig="{{ inventory_dir | default(''.'', true) }}/artifacts/kubeconfig.cfg"',
  kubejoin_batch_size=20, kubejoin_probe_timeout=10, kubejoin_wait_timeout=240, 'kubejoin_ca_cert_hash=[]',
  'kubejoin_rejoin=[]', 'kubejoin_remove_etcd_members=[]']
role cluster requires: []
role kubespray variables: ['kubejoin_kubespray_dir="{{ ansible_config_file | default('''', true) | dirname
    }}"', kubejoin_kubespray_playbook="cluster.yml", 'kubejoin_kubespray_playbook:cluster.yml', 'kubejoin_kubespray_playbook:scale.yml',
  'kubejoin_kubespray_playbook:upgrade_cluster.yml', 'kubejoin_kubespray_accept=[]', 'kube_controller_manager_bind_address="::"',
  'kube_scheduler_bind_address="::"', 'kube_kubeadm_apiserver_extra_args={}', 'kubeadm_patches=[]', 'supplementary_addresses_in_ssl_keys=[]',
  'etcd_cert_alt_ips=[]', additional_no_proxy=""]
role kubespray requires: []
role prepare variables: [kube_version="1.34.3", bin_dir="/usr/local/bin", kube_image_repo, 'kubejoin_release_url="https://dl.k8s.io/release"',
  kubejoin_binaries_dir="", 'kubejoin_binary_checksums={}', kubejoin_swap="refuse", 'kubejoin_swap:refuse',
  'kubejoin_swap:disable', 'kubejoin_swap:keep', 'kubejoin_ipv6_forwarding="{{ not ipv4_stack | default(true)
    | bool }}"', kubejoin_containerd_package="containerd", 'kubejoin_containerd_cri_options={}']
role prepare requires: []
