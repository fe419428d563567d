- name: Let kube-vip take its Lease with admin.conf
  kubejoin.cluster.kube_admin_binding:
