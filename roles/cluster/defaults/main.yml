---
kubejoin_mode: cluster
kubejoin_distribution: kubeadm
kubejoin_control_plane_group: "{{ 'kube-master' if 'kube-master' in groups and 'kube_control_plane' not in groups else 'kube_control_plane' }}"
kubejoin_worker_group: "{{ 'kube-node' if 'kube-node' in groups and 'kube_node' not in groups else 'kube_node' }}"

bin_dir: /usr/local/bin
cluster_name: cluster.local
dns_domain: "{{ cluster_name }}"
kube_pods_subnet: 10.233.64.0/18
kube_service_addresses: 10.233.0.0/18
kube_pods_subnet_ipv6: fd85:ee78:d8a6:8700::/56
kube_service_addresses_ipv6: fd85:ee78:d8a6:8607::1000/116
kube_override_hostname: "{{ inventory_hostname }}"
supplementary_addresses_in_ssl_keys: []
kubeadm_patches_dir: /etc/kubernetes/patches
kubeadm_init_phases_skip: []
kubejoin_kubeadm_overrides: {}
kubejoin_distribution_config: {}
kubejoin_data_dir: ""

kubejoin_prepare: true
kubejoin_prefer: load_balancer
kubejoin_network_manifest: ""
# Ansible passes over `.cfg` files in an inventory folder, and Kubespray has an admin.conf there.
kubejoin_kubeconfig: "{{ inventory_dir | default('.', true) }}/artifacts/kubeconfig.cfg"
kubejoin_batch_size: 20
kubejoin_probe_timeout: 10
kubejoin_wait_timeout: 240

kubejoin_ca_cert_hash: []
kubejoin_rejoin: []
kubejoin_remove_etcd_members: []

kubejoin_renew_days: 0
kubejoin_remove: []
kubejoin_destroy: false
kubejoin_drain_timeout: 300
kubejoin_drain_force: false
kubejoin_backup_dir: "{{ inventory_dir | default('.', true) }}/artifacts/backups"
kubejoin_recover_from: ""
kubejoin_snapshot: ""
kubejoin_roll_back: false
kubejoin_max_unavailable: 1
