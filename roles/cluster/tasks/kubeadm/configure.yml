---
# `__kubejoin_file` holds the options that make the module write. Without them it only checks.
- name: "{{ 'Write' if __kubejoin_file is defined else 'Check' }} kubeadm's configuration" # noqa: name[template]
  kubejoin.cluster.kubeadm_config:
    operation: "{{ 'init' if __kubejoin_founds else 'join' }}"
    path: "{{ __kubejoin_file.path | default(omit) }}"
    control_plane_group: "{{ kubejoin_control_plane_group }}"
    role: "{{ __kubejoin_role }}"
    node_name: "{{ kube_override_hostname }}"
    schedulable: "{{ kubejoin_worker_group in group_names }}"
    local_addresses: >-
      {{ [kube_controller_manager_bind_address | default(''), kube_scheduler_bind_address | default('')]
         if __kubejoin_role == 'control_plane' else [] }}
    cri_socket: "{{ __kubejoin_cri_socket }}"
    patches_dir: "{{ kubeadm_patches_dir }}"
    overrides: "{{ kubejoin_kubeadm_overrides }}"
    check_inheritance: true
    # A new cluster has no configuration to read yet, so its founder tells.
    inheritance: >-
      {{ __kubejoin_first_plan.inheritance or
         (hostvars[__kubejoin_leader].__kubejoin_node.inheritance | default(none) if __kubejoin_joins else none) }}
    kubernetes_version: "{{ __kubejoin_prepare_version if kubejoin_prepare | bool else omit }}"
    cluster_name: "{{ cluster_name }}"
    dns_domain: "{{ dns_domain }}"
    image_repository: "{{ kube_image_repo | default(omit) }}"
    pod_subnet: "{{ kube_pods_subnet }}"
    pod_subnet_ipv6: "{{ kube_pods_subnet_ipv6 }}"
    service_subnet: "{{ kube_service_addresses }}"
    service_subnet_ipv6: "{{ kube_service_addresses_ipv6 }}"
    node_prefix: "{{ kube_network_node_prefix | default(omit) }}"
    node_prefix_ipv6: "{{ kube_network_node_prefix_ipv6 | default(omit) }}"
    cert_sans: "{{ supplementary_addresses_in_ssl_keys }}"
    server: "{{ __kubejoin_file.server | default(omit) }}"
    ca_cert: "{{ __kubejoin_file.credentials.ca_cert | default(omit) }}"
    token: "{{ __kubejoin_file.credentials.token | default(omit) }}"
    certificate_key: "{{ __kubejoin_file.credentials.certificate_key | default(omit) }}"
  environment:
    PATH: "{{ __kubejoin_path }}"
  register: __kubejoin_node
