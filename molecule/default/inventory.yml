---
# Three control planes that each listen on an address of their own, and a worker, with nothing in front of them.
kube_control_plane:
  hosts:
    cp1:
      ip: 198.51.100.11
      kube_apiserver_bind_address: 198.51.100.11
    cp2:
      ip: 198.51.100.12
      # On its other interface.
      kube_apiserver_bind_address: 198.51.100.212
    cp3:
      ip: 198.51.100.13
      kube_apiserver_bind_address: 198.51.100.13
  vars:
    kube_controller_manager_bind_address: "{{ kube_apiserver_bind_address }}"
    kube_scheduler_bind_address: "{{ kube_apiserver_bind_address }}"

kube_node:
  hosts:
    # In both groups, so it also runs ordinary pods.
    cp3:
    w1:
      ip: 198.51.100.21
