---
- name: Read Kubespray's defaults
  ansible.builtin.include_role:
    name: kubespray_defaults
    public: true

# Kubespray repoints kube-proxy only if the first host of its play has no name for the API and dials another address
# than it joins through. A worker does, and a bound control plane does not. Here the role has nothing else to do.
- name: Run Kubespray's worker role on this control plane, with a worker's view of the API # noqa: role-name[path]
  ansible.builtin.include_role:
    name: kubernetes/kubeadm
    apply:
      environment: "{{ proxy_disable_env }}"
  vars:
    kube_apiserver_endpoint: https://localhost
    kubeadm_config_api_fqdn: "{{ undef() }}"
