//! `kubejoin <module> [ARGSFILE]`, or `<module> ARGSFILE` under a module's own name.

mod join_config;
mod join_credentials;
mod join_preflight;
mod join_token_rewrite;
mod k3s_server_address;
mod kube_admin_binding;
mod kube_bind_address;
mod kube_cluster_endpoint;
mod kube_cluster_plan;
mod kube_cluster_report;
mod kube_discovery_address;
mod kube_drain;
mod kube_etcd_member;
mod kube_etcd_snapshot;
mod kube_host_plan;
mod kube_node_info;
mod kube_node_labels;
mod kube_port_check;
mod kube_step;
mod kubeadm_config;
mod kubeconfig_server;
mod kubespray_overrides;
mod support;
mod wait_apiserver;
mod wait_node;

use std::process::ExitCode;

use ansible_module::Entry;

const MODULES: &[Entry] = &[
    Entry::of::<join_config::JoinConfig>(),
    Entry::of::<join_credentials::JoinCredentials>(),
    Entry::of::<join_preflight::JoinPreflight>(),
    Entry::of::<join_token_rewrite::JoinTokenRewrite>(),
    Entry::of::<k3s_server_address::K3sServerAddress>(),
    Entry::of::<kube_admin_binding::KubeAdminBinding>(),
    Entry::of::<kube_bind_address::KubeBindAddress>(),
    Entry::of::<kube_cluster_endpoint::KubeClusterEndpoint>(),
    Entry::of::<kube_cluster_plan::KubeClusterPlan>(),
    Entry::of::<kube_cluster_report::KubeClusterReport>(),
    Entry::of::<kube_discovery_address::KubeDiscoveryAddress>(),
    Entry::of::<kube_drain::KubeDrain>(),
    Entry::of::<kube_etcd_member::KubeEtcdMember>(),
    Entry::of::<kube_etcd_snapshot::KubeEtcdSnapshot>(),
    Entry::of::<kube_host_plan::KubeHostPlan>(),
    Entry::of::<kube_node_info::KubeNodeInfo>(),
    Entry::of::<kube_node_labels::KubeNodeLabels>(),
    Entry::of::<kube_port_check::KubePortCheck>(),
    Entry::of::<kube_step::KubeStep>(),
    Entry::of::<kubeadm_config::KubeadmConfig>(),
    Entry::of::<kubeconfig_server::KubeconfigServer>(),
    Entry::of::<kubespray_overrides::KubesprayOverrides>(),
    Entry::of::<wait_apiserver::WaitApiserver>(),
    Entry::of::<wait_node::WaitNode>(),
];

fn main() -> ExitCode {
    support::process::prepare();
    support::cli::run(MODULES)
}
