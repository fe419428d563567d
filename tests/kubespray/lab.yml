---
# Fits Kubespray to the lab. It comes after lab/inventory.yml, and docs/lab.md gives most of the reasons.
all:
  vars:
    kube_version: 1.34.3
    skip_downloads: true
    deploy_container_engine: false
    local_release_dir: /srv/releases

    etcd_image_repo: "{{ kube_image_repo }}/etcd"
    etcd_image_tag: 3.5.16-0
    loadbalancer_apiserver_type: haproxy

    # Nodes come with a network plugin, and there are no images for DNS.
    kube_network_plugin: none
    kube_network_node_prefix: 28
    dns_mode: manual
    manual_dns_server: 203.0.113.130
    resolvconf_mode: none
    enable_nodelocaldns: false

    # For any other mode, the node role would load a module into the machine's kernel.
    kube_proxy_mode: "{{ 'iptables' if role_name | default('') == 'kubernetes/node' else 'nftables' }}"
    kube_proxy_conntrack_max_per_core: 0
    kubelet_protect_kernel_defaults: false
    kubelet_shutdown_grace_period: 0s
    kubelet_shutdown_grace_period_critical_pods: 0s
    kubelet_image_gc_high_threshold: 100
    eviction_hard: "{{ kubejoin_kubeadm_overrides.KubeletConfiguration.evictionHard }}"

    # Kubespray templates all of `downloads`, and has no checksum for the lab's versions.
    containerd_archive_checksum: unused
    runc_binary_checksum: unused
    cni_binary_checksum: unused
