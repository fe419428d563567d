---
- name: Install what a kubeadm node needs
  kubejoin.cluster.kube_step:
    op: { name: install }
