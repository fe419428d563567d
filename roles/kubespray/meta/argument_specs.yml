---
argument_specs:
  main:
    short_description: Correct the addresses that an unmodified Kubespray will use
    description:
      - The playbook C(kubejoin.cluster.kubespray) runs it before one of Kubespray's. It sets variables for the rest of
        the run, and stops at what no variable can mend.
    options:
      kubejoin_kubespray_dir:
        description: The checkout, as an extra variable. By default the folder of the C(ansible.cfg) in use.
        type: str
      kubejoin_kubespray_playbook:
        description: Kubespray's playbook, as an extra variable.
        type: str
        choices: [cluster.yml, scale.yml, upgrade_cluster.yml, remove_node.yml]
        default: cluster.yml
      kubejoin_kubespray_accept:
        description: The reasons of obstacles that are not to stop the run.
        type: list
        elements: str
        default: []

  # Not under `main`, whose options Ansible evaluates before Kubespray's defaults and the facts are known.
  variables:
    short_description: Kubespray's own variables, which the role reads or adds to
    options:
      kube_controller_manager_bind_address:
        description: The address that this host's controller manager listens on.
        type: str
        default: "::"
      kube_scheduler_bind_address:
        description: The same for the scheduler.
        type: str
        default: "::"
      kube_kubeadm_apiserver_extra_args:
        description: The API server's flags. An address among them stops the run.
        type: dict
        default: {}
      kubeadm_patches:
        description: Your patches. The bind patches follow them.
        type: list
        elements: dict
        default: []
      supplementary_addresses_in_ssl_keys:
        description: Your names for the API server's certificate. The bind addresses are added.
        type: list
        elements: str
        default: []
      etcd_cert_alt_ips:
        description: Your addresses for etcd's certificates. Those that peers dial from are added where needed.
        type: list
        elements: str
        default: []
      additional_no_proxy:
        description: Your exceptions from the proxy. The bind addresses are added.
        type: str
        default: ""
