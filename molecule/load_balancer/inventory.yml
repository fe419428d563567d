---
all:
  vars:
    lab_balancer: true
    # The oldest release, where control planes' kubelets depend on the VIP too.
    kube_version: 1.31.4
    loadbalancer_apiserver: { address: 198.51.100.100, port: 6443 }
    kubejoin_network_manifest: "{{ inventory_dir }}/files/network.yaml"

kube_control_plane:
  hosts:
    cp1: { ip: 198.51.100.11 }
    cp2: { ip: 198.51.100.212 }
    cp3: { ip: 198.51.100.13 }
  vars:
    kube_apiserver_bind_address: "198.51.100.1{{ inventory_hostname[-1] }}"
    kube_controller_manager_bind_address: "{{ kube_apiserver_bind_address }}"
    kube_scheduler_bind_address: "{{ kube_apiserver_bind_address }}"

kube_node:
  hosts:
    cp3:
    w1: { ip: 198.51.100.21 }
