//! Variables and groups that look as if they were meant for the roles, which do not read them.

use std::collections::BTreeMap;

use super::inapplicable;
use crate::distro::{Family, Profile};
use crate::plan::Notice;
use crate::values::listed;
use crate::{Note, Reason};

/// What the roles and their modules read. A test holds it against the roles' argument specifications.
const READ: &str = "\
    access_ip access_ip6 additional_no_proxy apiserver_loadbalancer_domain_name bin_dir cluster_name cni_version \
    container_manager containerd_version cri_socket dns_domain first_kube_control_plane first_kube_control_plane_address \
    github_url http_proxy https_proxy ip ip6 ipv4_stack ipv6_stack kube_apiserver_bind_address kube_apiserver_endpoint \
    kube_apiserver_port kube_controller_manager_bind_address kube_image_repo kube_network_node_prefix \
    kube_network_node_prefix_ipv6 kube_override_hostname kube_pods_subnet kube_pods_subnet_ipv6 \
    kube_scheduler_bind_address kube_service_addresses kube_service_addresses_ipv6 kube_version kubeadm_config_api_fqdn \
    kubeadm_init_phases_skip kubeadm_patches_dir kubejoin_batch_size kubejoin_binaries_dir kubejoin_binary_checksums \
    kubejoin_ca_cert_hash kubejoin_cache_dir kubejoin_check_json kubejoin_check_offline kubejoin_containerd_cri_options \
    kubejoin_containerd_package kubejoin_control_plane_group kubejoin_data_dir kubejoin_distribution \
    kubejoin_distribution_config kubejoin_ipv6_forwarding kubejoin_kubeadm_overrides kubejoin_kubeconfig \
    kubejoin_kubespray_accept kubejoin_kubespray_dir kubejoin_kubespray_playbook kubejoin_mode kubejoin_network_manifest \
    kubejoin_prefer kubejoin_prepare kubejoin_probe_timeout kubejoin_rejoin kubejoin_release_url \
    kubejoin_remove_etcd_members kubejoin_swap kubejoin_wait_timeout kubejoin_worker_group loadbalancer_apiserver \
    kubejoin_backup_dir kubejoin_destroy kubejoin_drain_force kubejoin_drain_timeout kubejoin_recover_from kubejoin_remove \
    kubejoin_max_unavailable node_labels node_taints kubejoin_renew_days kubejoin_roll_back kubejoin_snapshot \
    docker_image_repo haproxy_image_repo haproxy_image_tag nginx_image_repo nginx_image_tag \
    loadbalancer_apiserver_port loadbalancer_apiserver_type loadbalancer_apiserver_localhost no_proxy preinstall_selinux_state runc_version supplementary_addresses_in_ssl_keys";
/// What they register.
const RESULTS: &str = "kubejoin_check kubejoin_discovery kubejoin_discovery_address kubejoin_host_plan kubejoin_node_info \
    kubejoin_plan kubejoin_ports kubejoin_preflight kubejoin_refusal kubejoin_vacancy";
/// How Kubespray's variables begin.
const KUBESPRAY: &str =
    "kube_ kubeadm_ kubelet_ kubernetes_ containerd_ etcd_ calico_ cilium_ flannel_ loadbalancer_apiserver_";
const GROUPS: [&str; 2] = ["kube_control_plane", "kube_node"];

const API_SERVER: &str =
    "Give the API server its flags and files in kubejoin_kubeadm_overrides.ClusterConfiguration.apiServer.";
const NETWORK: &str = "Set kubejoin_network_manifest to the plugin's manifest.";

/// Kubespray's variables that deserve a word of their own: the name, the value that asks for something, what follows from
/// its having no effect, and what to do.
const KNOWN: [(&str, bool, &str, &str); 14] = [
    ("kube_encrypt_secret_data", true, ", so it does not get Secrets encrypted", API_SERVER),
    ("kubernetes_audit", true, ", so it does not get an audit log written", API_SERVER),
    ("kubernetes_audit_webhook", true, ", so it does not get audit events sent", API_SERVER),
    ("kube_api_anonymous_auth", false, ", so it does not turn anonymous access off", API_SERVER),
    ("remove_anonymous_access", true, ", so it does not hide cluster-info", API_SERVER),
    ("kube_oidc_auth", true, "", API_SERVER),
    ("kube_kubeadm_apiserver_extra_args", true, "", API_SERVER),
    ("kubelet_max_pods", true, "", "Set kubejoin_kubeadm_overrides.KubeletConfiguration.maxPods."),
    ("kube_proxy_mode", true, "", "Set kubejoin_kubeadm_overrides.KubeProxyConfiguration.mode."),
    ("kube_proxy_remove", true, "", "Add addon/kube-proxy to kubeadm_init_phases_skip."),
    ("kube_network_plugin", true, "", NETWORK),
    (
        "kube_vip_enabled",
        true,
        "",
        "Put kube-vip's manifest in /etc/kubernetes/manifests, and set loadbalancer_apiserver.",
    ),
    ("kubeadm_patches", true, "", "Put the patches in kubeadm_patches_dir on each host."),
    ("enable_dual_stack_networks", true, "", "Set ipv6_stack."),
];

/// `variables` has each name with whether its value is anything but false or empty. `groups` are those with a host
/// that is neither a control plane nor a worker.
pub fn review(profile: &Profile, variables: &BTreeMap<String, bool>, groups: &[String]) -> Vec<Notice> {
    let is_among = |names: &str, name: &str| names.split(' ').any(|known| known == name);
    let mut found: Vec<Note> = Vec::new();
    let mut others = Vec::new();
    for (name, &is_set) in
        variables.iter().filter(|(name, _)| !is_among(READ, name) && !is_among(RESULTS, name))
    {
        let no_effect = |so: &str| Reason::NoEffect.because(format!("the variable {name} has no effect{so}"));
        let meant = |read: &str| no_effect("").with_hint(format!("The nearest name that has one is {read}."));
        let is_ours = name.to_ascii_lowercase().starts_with("kubejoin");
        let is_kubesprays = KUBESPRAY.split(' ').any(|start| name.starts_with(start));
        if let Some((_, asking, so, hint)) = KNOWN.iter().find(|(known, ..)| known == name) {
            found.extend((is_set == *asking).then(|| no_effect(so).with_hint(*hint)));
        } else if let Some(read) =
            nearest(name, READ.split(' '), if is_ours { usize::MAX } else { slips_in(name) })
        {
            found.push(meant(read));
        } else if is_set && (name.starts_with("audit_") || (is_kubesprays && name.contains("encrypt"))) {
            found.push(no_effect("").with_hint(API_SERVER));
        } else if is_set && is_kubesprays {
            others.push(name);
        }
    }
    if !others.is_empty() {
        found.push(
            Reason::NoEffect
                .because(format!("these variables have no effect: {}", listed(others)))
                .with_hint(
                    "Settings of kubeadm, the kubelet and kube-proxy go in kubejoin_kubeadm_overrides.",
                ),
        );
    }
    // The hints above lead to variables that only kubeadm reads.
    for note in found
        .iter_mut()
        .filter(|note| profile.family != Family::Kubeadm && !note.hint.starts_with("The nearest"))
    {
        if ["kubeadm", "/etc/kubernetes", "manifest"].iter().any(|word| note.hint.contains(word)) {
            *note = note.clone().with_hint(inapplicable::OWN_SETTINGS);
        }
    }
    found.extend(inapplicable::review(profile, variables));
    found.extend(groups.iter().filter_map(|group| {
        let read = nearest(group, GROUPS.into_iter(), 2).or_else(|| usual_group(group))?;
        let msg = format!("the group {group} has no effect, so its hosts are left out");
        Some(Reason::NoEffect.because(msg).with_hint(format!("The nearest name that has one is {read}.")))
    }));
    found.into_iter().map(|note| note.on(&[])).collect()
}

/// A short name is a slip away from too many others.
fn slips_in(name: &str) -> usize {
    name.len() / 10
}

fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>, slips: usize) -> Option<&'a str> {
    let name = name.to_ascii_lowercase().replace('-', "_");
    let distances = known.map(|known| (strsim::osa_distance(&name, known), known));
    distances.min().filter(|(distance, _)| *distance <= slips).map(|(_, known)| known)
}

fn usual_group(group: &str) -> Option<&'static str> {
    let is_like = |names: [&'static str; 3]| nearest(group, names.into_iter(), 1).is_some();
    if is_like(["kube_master", "control_plane", "masters"]) {
        Some(GROUPS[0])
    } else {
        is_like(["kube_worker", "workers", "nodes"]).then_some(GROUPS[1])
    }
}
