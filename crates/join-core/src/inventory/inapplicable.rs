//! The roles' variables that some distributions have no use for.

use std::collections::BTreeMap;

use crate::distro::{Distribution, Profile};
use crate::values::listed;
use crate::{Note, Reason};

pub(super) const OWN_SETTINGS: &str =
    "Give the distribution its own settings in kubejoin_distribution_config.";
const KUBEADM: &[Distribution] = &[Distribution::Kubeadm];
const EMBEDDED: &[Distribution] = &[Distribution::K0s, Distribution::K3s, Distribution::Rke2];

/// The distributions, the variables that do not apply to them, and what to do instead.
const INAPPLICABLE: [(&[Distribution], &str, &str); 10] = [
    (KUBEADM, "kubejoin_data_dir kubejoin_distribution_config", "Check kubejoin_distribution."),
    (
        EMBEDDED,
        "kube_controller_manager_bind_address kube_image_repo kube_scheduler_bind_address kubeadm_init_phases_skip \
         kubeadm_patches_dir kubejoin_kubeadm_overrides",
        OWN_SETTINGS,
    ),
    (
        &[Distribution::K3s, Distribution::Rke2],
        "kube_network_node_prefix kube_network_node_prefix_ipv6",
        "Set node-cidr-mask-size in the servers' kube-controller-manager-arg, in kubejoin_distribution_config.",
    ),
    (
        &[Distribution::Rke2],
        "kube_apiserver_port",
        "Its API servers always listen on 6443. The variable is only the balancer's default port.",
    ),
    (
        EMBEDDED,
        "kube_apiserver_bind_address",
        "Control planes are dialled at that address. What they listen on goes in kubejoin_distribution_config.",
    ),
    (EMBEDDED, "cluster_name", "For a new cluster's domain, set dns_domain."),
    (
        EMBEDDED,
        "cni_version container_manager containerd_version github_url kubejoin_containerd_cri_options \
         kubejoin_containerd_package kubejoin_release_url runc_version",
        "The program comes from kubejoin_binaries_dir and brings its runtime. For another one, set cri_socket.",
    ),
    (
        EMBEDDED,
        "docker_image_repo haproxy_image_repo haproxy_image_tag loadbalancer_apiserver_localhost \
         loadbalancer_apiserver_port loadbalancer_apiserver_type nginx_image_repo nginx_image_tag",
        "No local proxy is installed. Agents of k3s and RKE2 have their own, and k0s has nodeLocalLoadBalancing.",
    ),
    (
        EMBEDDED,
        "kubejoin_network_manifest",
        "Put the manifest in the distribution's folder `manifests` on a control plane, or apply it yourself.",
    ),
    (EMBEDDED, "kubejoin_prefer", "A join tries the shared endpoint first."),
];

pub(super) fn review(profile: &Profile, variables: &BTreeMap<String, bool>) -> Vec<Note> {
    let mut notes = Vec::new();
    for (_, names, hint) in INAPPLICABLE.iter().filter(|(to, ..)| to.contains(&profile.distribution)) {
        let set = listed(names.split(' ').filter(|name| variables.get(*name) == Some(&true)));
        if !set.is_empty() {
            let verb = if set.contains(',') { "do" } else { "does" };
            notes.push(
                Reason::NoEffect
                    .because(format!("{set} {verb} not apply to {}", profile.name))
                    .with_hint(*hint),
            );
        }
    }
    notes
}
