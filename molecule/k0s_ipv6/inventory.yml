---
all:
  vars:
    lab_ipv6_only: true
    ansible_host: "{{ ip6 | default(inventory_hostname) }}"
    ipv4_stack: false
    kube_pods_subnet_ipv6: 2001:db8:2::/56
    kube_service_addresses_ipv6: 2001:db8:3::/112
    kubejoin_distribution: k0s
    kubejoin_binaries_dir: "{{ inventory_dir }}/../../.build/standins"

kube_control_plane:
  hosts:
    cp1: { ip6: "2001:db8:1::11" }
    cp2: { ip6: "2001:db8:1::12" }

kube_node:
  hosts:
    w1: { ip6: "2001:db8:1::21" }
