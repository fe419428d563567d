- name: Find out what this host lacks for Kubernetes 1.36
  kubejoin.cluster.kube_host_plan:
    kube_version: 1.36.4
  become: true
  register: host
