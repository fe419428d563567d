---
all:
  vars:
    lab_balancer: true
    loadbalancer_apiserver: { address: 198.51.100.100, port: 6443 }
    kube_version: 1.33.4
    kubejoin_kubeconfig: ""
    supplementary_addresses_in_ssl_keys: [api.example.com]
    kubejoin_kubeadm_overrides: "{{ lab_kubeadm_overrides | combine(overrides, recursive=true) }}"
    overrides:
      ClusterConfiguration:
        apiServer:
          extraArgs:
            - { name: event-ttl, value: 2h }
kube_control_plane:
  hosts:
    cp1: { ip: 198.51.100.11 }
    cp2:
      ip: 198.51.100.12
      kube_apiserver_bind_address: 198.51.100.212
      kube_scheduler_bind_address: 198.51.100.212
    cp3:
      ip: 198.51.100.13
      node_taints: [edge=yes:NoSchedule]
kube_node:
  hosts:
    w1:
      ip: 198.51.100.21
      node_labels:
        node-role.kubernetes.io/worker: ""
        rack: 7
    w2:
      ip: 198.51.100.22
      node_taints: [spot=true:PreferNoSchedule]
