---
# Nothing listens at the node address of the first control plane, which Kubespray makes the cluster's endpoint.
kube_control_plane:
  hosts:
    cp1:
      ip: 198.51.100.11
      kube_apiserver_bind_address: 198.51.100.211

kube_node:
  hosts:
    w1:
      ip: 198.51.100.21

all:
  vars:
    etcd_deployment_type: kubeadm
