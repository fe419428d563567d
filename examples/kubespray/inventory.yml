---
# Three control planes that each listen on an address of their own, and a worker.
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
    # The wrapper adds its patches after these.
    kubeadm_patches:
      - target: kube-apiserver
        patch:
          metadata:
            labels: { example.com/owner: platform }

kube_node:
  hosts:
    w1:
      ip: 198.51.100.21

all:
  vars:
    # With Kubespray's own etcd on the control planes, each would have to bind to its `ip`.
    etcd_deployment_type: kubeadm
