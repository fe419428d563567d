---
# The cluster's only etcd is a service on cp2, so a reset that touched it would lose everything.
all:
  vars:
    lab_balancer: true
    # kubeadm 1.34 wants a newer external etcd than the lab has.
    kube_version: 1.31.4
    kubejoin_kubeadm_overrides: >-
      {{ lab_kubeadm_overrides | combine({'ClusterConfiguration': external_etcd}, recursive=true) }}
    external_etcd:
      etcd:
        local:
        external:
          endpoints: ["https://198.51.100.12:2379"]
          caFile: /etc/etcd/ca.crt
          certFile: /etc/etcd/etcd.crt
          keyFile: /etc/etcd/etcd.key

kube_control_plane:
  hosts:
    cp1: { ip: 198.51.100.11 }
    cp2: { ip: 198.51.100.12 }
