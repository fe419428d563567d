---
requires_ansible: ">=2.16.0"

# The files in plugins/modules only document. This action runs the program.
plugin_routing:
  modules:
    join_config:
      action_plugin: kubejoin.cluster.run
    join_credentials:
      action_plugin: kubejoin.cluster.run
    join_preflight:
      action_plugin: kubejoin.cluster.run
    join_token_rewrite:
      action_plugin: kubejoin.cluster.run
    k3s_server_address:
      action_plugin: kubejoin.cluster.run
    kube_admin_binding:
      action_plugin: kubejoin.cluster.run
    kube_bind_address:
      action_plugin: kubejoin.cluster.run
    kube_cluster_endpoint:
      action_plugin: kubejoin.cluster.run
    kube_cluster_plan:
      action_plugin: kubejoin.cluster.run
    kube_cluster_report:
      action_plugin: kubejoin.cluster.run
    kube_discovery_address:
      action_plugin: kubejoin.cluster.run
    kube_drain:
      action_plugin: kubejoin.cluster.run
    kube_etcd_member:
      action_plugin: kubejoin.cluster.run
    kube_etcd_snapshot:
      action_plugin: kubejoin.cluster.run
    kube_host_plan:
      action_plugin: kubejoin.cluster.run
    kube_node_info:
      action_plugin: kubejoin.cluster.run
    kube_node_labels:
      action_plugin: kubejoin.cluster.run
    kube_port_check:
      action_plugin: kubejoin.cluster.run
    kube_step:
      action_plugin: kubejoin.cluster.run
    kubeadm_config:
      action_plugin: kubejoin.cluster.run
    kubeconfig_server:
      action_plugin: kubejoin.cluster.run
    kubespray_overrides:
      action_plugin: kubejoin.cluster.run
    wait_apiserver:
      action_plugin: kubejoin.cluster.run
    wait_node:
      action_plugin: kubejoin.cluster.run
