---
- name: "{{ 'Check' if __kubejoin_operation == 'check' else 'Write' }} the configuration" # noqa: name[template]
  kubejoin.cluster.join_config:
    distribution: "{{ kubejoin_distribution }}"
    operation: "{{ __kubejoin_operation }}"
    role: "{{ __kubejoin_role }}"
    node_name: "{{ kube_override_hostname }}"
    node_ip: "{{ (ip | default('')) if ipv4_stack | default(true) | bool else (ip6 | default('')) }}"
    schedulable: "{{ kubejoin_worker_group in group_names }}"
    data_dir: "{{ kubejoin_data_dir }}"
    endpoint: "{{ kubejoin_plan.shared_endpoint }}"
    cert_sans: "{{ kubejoin_plan.servers + supplementary_addresses_in_ssl_keys }}"
    overrides: "{{ kubejoin_distribution_config }}"
    server: "{{ __kubejoin_route.server | default(omit) }}"
    token: "{{ __kubejoin_route.token if __kubejoin_operation == 'join' else omit }}"
    agent_token: "{{ __kubejoin_credentials.agent_token | default(omit) }}"
    settings: "{{ __kubejoin_credentials.settings | default(omit) }}"
  register: __kubejoin_node
