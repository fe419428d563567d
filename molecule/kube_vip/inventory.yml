---
# Both IP families, the operator's CA, encrypted Secrets, and a VIP that a static pod raises.
all:
  vars:
    lab_dual_stack: true
    lab_files: "{{ inventory_dir }}/files"
    ipv6_stack: true
    kube_pods_subnet_ipv6: 2001:db8:2::/56
    kube_service_addresses_ipv6: 2001:db8:3::/112
    loadbalancer_apiserver: { address: 198.51.100.100 }
    kubejoin_network_manifest: /run/kubejoin-lab/network.yaml
    kubejoin_kubeadm_overrides: "{{ lab_kubeadm_overrides | combine(own_settings, recursive=true) }}"
    own_settings:
      ClusterConfiguration:
        apiServer:
          extraArgs:
            - { name: advertise-address, value: 198.51.100.11 }
            - { name: encryption-provider-config, value: /keys/encryption.yaml }
          extraVolumes:
            - { name: keys, hostPath: /etc/kubernetes/keys, mountPath: /keys, pathType: DirectoryOrCreate }

kube_control_plane:
  hosts:
    cp1: { ip: 198.51.100.11, ip6: "2001:db8:1::11" }
