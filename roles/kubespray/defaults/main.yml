---
kubejoin_kubespray_dir: "{{ ansible_config_file | default('', true) | dirname }}"
kubejoin_kubespray_playbook: cluster.yml
kubejoin_kubespray_accept: []

# As in Kubespray's roles. A `default` filter would also drop an operator's value that cannot be evaluated.
kube_controller_manager_bind_address: "::"
kube_scheduler_bind_address: "::"
kube_kubeadm_apiserver_extra_args: {}
kubeadm_patches: []
supplementary_addresses_in_ssl_keys: []
etcd_cert_alt_ips: []
additional_no_proxy: ""
