- name: List the members
  kubejoin.cluster.kube_etcd_member:
  register: etcd

- name: Remove the member of a control plane that is gone
  kubejoin.cluster.kube_etcd_member:
    remove: cp1
