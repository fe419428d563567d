---
# Three controllers behind a VIP, and a worker.
all:
  vars:
    kubejoin_distribution: k0s
    # Holds `k0s` and `k0s.sha256`. Leave it out if the hosts have the program.
    kubejoin_binaries_dir: "{{ inventory_dir }}/bin"
    # Becomes spec.api.externalAddress.
    loadbalancer_apiserver: { address: 198.51.100.100 }

kube_control_plane:
  hosts:
    cp1: { ip: 198.51.100.11 }
    cp2: { ip: 198.51.100.12 }
    cp3: { ip: 198.51.100.13 }

kube_node:
  hosts:
    # In both groups, so this controller also runs a worker.
    cp3:
    w1: { ip: 198.51.100.21 }
