---
# Three servers and an agent, on which RKE2 is installed and has not been started.
all:
  vars:
    kubejoin_distribution: rke2
    # The balancer forwards both 6443 and 9345.
    loadbalancer_apiserver: { address: 198.51.100.100 }

kube_control_plane:
  hosts:
    cp1: { ip: 198.51.100.11 }
    cp2: { ip: 198.51.100.12 }
    cp3: { ip: 198.51.100.13 }
  vars:
    kubejoin_distribution_config:
      cni: cilium

kube_node:
  hosts:
    w1: { ip: 198.51.100.21 }
