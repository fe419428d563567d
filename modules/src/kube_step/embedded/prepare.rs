//! Readies a new host, and judges its program.

use std::path::Path;

use ansible_module::Arguments;
use join_core::distro::skew;
use join_core::prepare::embedded::{self, Node};
use join_core::prepare::{Plan, Request};
use join_core::values::Version;
use join_host::programs;
use serde_json::json;

use super::{program, variables};
use crate::kube_step::run::{Run, merged};
use crate::kube_step::{install, kubeadm};

/// Changes nothing.
pub fn check(run: &mut Run<'_>) -> anyhow::Result<()> {
    let mut warnings = plan(run)?.warnings;
    let has_proxy = ["http_proxy", "https_proxy"].iter().any(|name| !variables::chosen(run, name).is_null());
    if has_proxy && !variables::cri_socket(run).is_null() {
        warnings.push(
            "The proxy variables do not apply to the runtime at cri_socket. Set them in its own unit."
                .to_owned(),
        );
    }
    warnings.into_iter().for_each(|warning| run.host.task.warn(warning));
    if copies_program(run) { Ok(()) } else { judge_release(run) }
}

pub fn host(run: &mut Run<'_>) -> anyhow::Result<()> {
    if copies_program(run) {
        install::program(&mut run.host, run.cluster.distribution.profile().name)?;
        if !run.host.output.wants.is_empty() {
            return Ok(());
        }
        judge_release(run)?;
    }
    let plan = plan(run)?;
    install::apply(&mut run.host, &plan, &join_core::values::listed(&plan.needs))
}

/// That of the program which the node will run. Check mode has copied none.
pub fn release(run: &Run<'_>) -> Option<Version> {
    let program = program(run).ok().filter(|_| !(copies_program(run) && run.host.task.is_check_mode()))?;
    programs::release_of(run.cluster.distribution.profile(), Path::new(&program)).ok()
}

pub fn judge_release(run: &mut Run<'_>) -> anyhow::Result<()> {
    if copies_program(run) && run.host.task.is_check_mode() {
        return Ok(());
    }
    let program = program(run)?;
    let cluster = run.node.kubernetes_version.as_ref().and_then(|it| it.parse().ok());
    let wished = variables::chosen(run, "kube_version").as_str().and_then(|it| it.parse().ok());
    let warning = match release(run) {
        Some(own) => skew::judge(run.cluster.distribution.profile(), run.node.role, own, cluster, wished)?,
        None => {
            Some(format!("{program} does not tell its release, so that is not compared with the cluster's."))
        }
    };
    warning.into_iter().for_each(|warning| run.host.task.warn(warning));
    Ok(())
}

pub fn copies_program(run: &Run<'_>) -> bool {
    run.host.settings.kubejoin_prepare && run.host.settings.binaries_dir.is_some()
}

fn plan(run: &Run<'_>) -> anyhow::Result<Plan> {
    if !run.host.settings.kubejoin_prepare {
        return Ok(Plan::default());
    }
    let (all, swap) = (install::options(&run.host), variables::chosen(run, "kubejoin_swap"));
    let read = [
        "bin_dir",
        "ipv6_forwarding",
        "selinux_state",
        "http_proxy",
        "https_proxy",
        "no_proxy",
        "additional_no_proxy",
    ];
    let own = json!({
        // A request must name a release, though none is installed here.
        "kube_version": "1.34.3",
        // Their kubelets put up with swap.
        "swap": if swap.is_null() { json!("keep") } else { swap },
        "direct": kubeadm::cluster_options(run)["direct"],
    });
    let request: Request =
        Arguments::of(merged([read.iter().map(|name| (*name, all[name].clone())).collect(), own]))?.pick()?;
    let profile = run.cluster.distribution.profile();
    let service = if run.is_control_plane() {
        profile.services[profile.services.len() - 1]
    } else {
        profile.services[0]
    };
    let facts = join_host::prepare::observe_for_embedded(Path::new("/"), &request, service)?;
    Ok(embedded::plan(
        &Node { profile, service, runs_kubelet: !run.host.memory.lacks_kubelet },
        &request,
        &facts,
    )?)
}
