---
# For a fork of Kubespray. docs/kubespray.md says where each task goes.
- name: Choose the address to join through
  kubejoin.cluster.kube_discovery_address:
  register: discovery

- name: Set kubeadm_discovery_address
  ansible.builtin.set_fact:
    kubeadm_discovery_address: "{{ discovery.address }}"

- name: Wait for the API server
  kubejoin.cluster.wait_apiserver:
    url: "{{ discovery.url }}"
    state: reachable
    timeout: 180

- name: Bind the components and their probes to this host's own addresses
  kubejoin.cluster.kube_bind_address:
    kube_apiserver_bind_address: "{{ kube_apiserver_bind_address }}"
    kube_controller_manager_bind_address: "{{ kube_controller_manager_bind_address }}"
    kube_scheduler_bind_address: "{{ kube_scheduler_bind_address }}"
    kubernetes_version: "{{ kube_version }}"
    patches_dir: "{{ kubeadm_patches_dir }}"
