---
# The balancer's own address, in place of the VIP.
all:
  vars:
    loadbalancer_apiserver: { address: 198.51.100.10, port: 6443 }
