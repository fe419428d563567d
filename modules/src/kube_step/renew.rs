//! The steps that renew certificates. Each key is made on the host that uses it.

use std::time::Duration;

use join_core::distro::Family;
use join_core::endpoint::distinct;
use join_core::health::Check;
use join_core::kubeadm::bootstrap_token::BootstrapToken;
use join_core::kubeadm::layout;
use join_core::kubeconfig::Kubeconfig;
use join_core::membership::{ListedNode, NodeStatus};
use join_core::pending::Work;
use join_core::pki::CaBundle;
use join_core::pki::expiry::KNOWN;
use join_core::{Endpoint, Fault, Reason, Result, Secret, token};
use join_host::installation::Installation;
use join_host::kubeconfig::KubeconfigFile;
use join_host::{Client, Deadline, certificates, files, pending, poll, race, static_pods, system};
use serde_json::json;

use super::node;
use super::run::Run;
use crate::join_credentials::JoinCredentials;
use crate::support::data_dir;

/// The controller manager may first have to win its election.
const SIGNING_PATIENCE: Duration = Duration::from_secs(120);
const OLD_KUBECONFIG: &str = "kubejoin/old-kubelet.conf";

pub fn control_plane(run: &mut Run<'_>, names: &[String]) -> anyhow::Result<()> {
    let begun = pending::read(data_dir(None))?.remove(&Work::Renew).unwrap_or_default();
    let is_due = |name: &str| names.iter().any(|due| due == name) || begun.split(',').any(|due| due == name);
    let due: Vec<_> = KNOWN.iter().filter(|known| is_due(known.name)).collect();
    run.host.begin(Work::Renew, &due.iter().map(|known| known.name).collect::<Vec<_>>().join(","))?;
    for known in &due {
        run.host.command(&["kubeadm", "certs", "renew", known.name])?;
    }
    // kubeadm also exits 0 for what it has passed over.
    let stuck = certificates::of_node(Family::Kubeadm, data_dir(None))
        .into_iter()
        .find(|it| it.has_expired() && is_due(&it.name));
    if let Some(stuck) = stuck {
        Err(Fault::new(Reason::CertExpired, format!("kubeadm has not renewed {}", stuck.name))
            .with_hint("Run `kubeadm certs check-expiration` on this host."))?;
    }
    let users = distinct(due.iter().filter_map(|known| known.user));
    node::replace_static_pods(run, &format!("restart {}", users.join(", ")), || {
        static_pods::restart(data_dir(None), &users)
    })?;
    run.host.end(Work::Renew)?;
    run.host.did("given new certificates");
    Ok(())
}

/// A kubelet that starts with an expired certificate ends at once, and runs no static pod, unless it has a token to
/// ask for another. The API is not there to grant one, nor to say that it should, so it gets one that is worth nothing.
pub fn let_kubelet_start(run: &mut Run<'_>) -> anyhow::Result<()> {
    let own = run.installation()?;
    let is_valid = own.kubelet_expiry().is_some_and(|it| !it.has_expired());
    let Some((server, node)) =
        system::own_api_server(data_dir(None)).zip(run.node.member_name.clone()).filter(|_| !is_valid)
    else {
        return Ok(());
    };
    run.host.begin(Work::RenewKubelet, &node)?;
    let worthless = BootstrapToken::from_random(&system::random()?).expose();
    write_bootstrap(run, &own, &server, &worthless.into())
}

pub fn grant(run: &mut Run<'_>, node: &str) -> anyhow::Result<()> {
    let Some(found) = run.admin()?.get(&NodeStatus::path(node))? else { return Ok(()) };
    run.host.memory.node_addresses = ListedNode::of(&found).addresses;
    let options =
        json!({"distribution": run.cluster.distribution, "role": "worker", "ttl": "10m", "for_node": node});
    run.host.output.secrets = Some(json!(run.call::<JoinCredentials>(options)?));
    Ok(())
}

pub fn kubelet(run: &mut Run<'_>, node: &str) -> anyhow::Result<()> {
    let own = run.installation()?;
    // The next survey finds that its Node is gone, and says so.
    let Some(token) = run.host.secrets.token.clone() else {
        return run.host.remove([own.bootstrap_kubeconfig()]);
    };
    let addresses = &run.host.memory.node_addresses;
    if !addresses.is_empty() && !addresses.iter().any(|ip| system::is_local(*ip)) {
        Err(Fault::new(
            Reason::NameTaken,
            format!("the Node {node} has none of this host's addresses, so it may be another machine's"),
        )
        .with_hint(
            "If this host's address has changed, take it out with remove.yml and join it with scale.yml.",
        ))?;
    }
    let token = if run.is_kubeadm() { token.into() } else { token::bearer_of_k0s(&token)? };
    let server = find_server(run, &own)?;
    let (kubeconfig, certificate) = (own.path(layout::KUBELET_KUBECONFIG), own.kubelet_certificate());
    let previous = certificate.with_file_name("kubelet-client-previous.pem");
    let pairs = [(kubeconfig, own.path(OLD_KUBECONFIG)), (certificate, previous)];
    run.host.begin(Work::RenewKubelet, node)?;
    write_bootstrap(run, &own, &server, &token)?;
    // A kubelet keeps a certificate that is still valid. An interrupted run has set the first ones aside already.
    run.host.act("set the kubelet's certificate aside", || {
        pairs.iter().try_for_each(|(own, old)| {
            if old.symlink_metadata().is_ok() {
                files::remove(own)
            } else {
                files::rename_if_present(own, old)
            }
        })
    })?;
    node::restart(run)?;
    let issued = poll::until(Deadline::from(run.wait_timeout()).within(SIGNING_PATIENCE), || {
        own.kubelet_expiry().filter(|it| !it.has_expired()).ok_or_else(|| {
            Fault::new(Reason::CertExpired, "the kubelet was issued no certificate, and has its old one back")
                .with_hint(
                    "See `kubectl get csr`, and whether the controller manager runs and has the CA's key.",
                )
        })
    });
    if issued.is_err() {
        run.host.act("put the kubelet's certificate back", || {
            pairs.iter().try_for_each(|(own, old)| files::rename_if_present(old, own))
        })?;
        node::restart(run)?;
    }
    run.host.remove([own.bootstrap_kubeconfig()])?;
    pairs.iter().try_for_each(|(_, old)| files::remove(old))?;
    run.host.end(Work::RenewKubelet)?;
    issued?;
    run.host.memory.restarted = true;
    node::await_ready(run, true)?;
    run.host.did("given a new kubelet certificate");
    Ok(())
}

/// The new kubelet.conf takes the server of the bootstrap file, so the old one comes first.
fn find_server(run: &Run<'_>, own: &Installation) -> Result<Endpoint> {
    let named = [OLD_KUBECONFIG, layout::KUBELET_KUBECONFIG]
        .into_iter()
        .find_map(|name| KubeconfigFile::read(&own.path(name)).ok());
    let servers = distinct(
        named
            .map(|file| file.config.server)
            .into_iter()
            .chain(run.cluster.endpoint.clone())
            .chain(run.cluster.servers.clone()),
    );
    let client = Client::anonymous(Some(&ca(own)?))?;
    let deadline = Deadline::from(run.wait_timeout());
    let trials = race::first_usable(servers, deadline, move |server, deadline| {
        client.probe(server, Check::READY_OR_GUARDED, deadline)
    })?;
    Ok(trials.winner()?.0.clone())
}

/// A k0s worker has it in its kubeconfig alone.
fn ca(own: &Installation) -> Result<CaBundle> {
    let of = |name| KubeconfigFile::read(&own.path(name))?.required_ca();
    own.ca().or_else(|_| of(layout::KUBELET_KUBECONFIG)).or_else(|_| of(OLD_KUBECONFIG))
}

fn write_bootstrap(
    run: &mut Run<'_>,
    own: &Installation,
    server: &Endpoint,
    token: &Secret,
) -> anyhow::Result<()> {
    let (file, content) = (own.bootstrap_kubeconfig(), Kubeconfig::for_bootstrap(server, &ca(own)?, token));
    run.host.remove([file.clone()])?;
    run.host.mark(&file, &format!("{content:#}\n"))
}
