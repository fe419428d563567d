- name: Write this host's patches before kubeadm runs
  kubejoin.cluster.kube_bind_address:
    kube_apiserver_bind_address: "{{ ip }}"
    kube_controller_manager_bind_address: "{{ ip }}"
    kube_scheduler_bind_address: "{{ ip }}"
    patches_dir: /etc/kubernetes/patches
    kubernetes_version: 1.34.3

- name: Mend an API server that inherited the first control plane's address
  kubejoin.cluster.kube_bind_address:
    kube_apiserver_bind_address: "{{ ip }}"
    manifests_dir: /etc/kubernetes/manifests
    only_inherited: true
