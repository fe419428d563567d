//! Gives each node that needs one a local proxy to every control plane, keeps its list current, and takes it away.

use crate::distro::Role;
use crate::endpoint::{BindAddress, distinct};
use crate::kubeadm::component::Component;
use crate::kubeadm::local_proxy::{Installed, Proxy};
use crate::membership::{NodeInfo, State};
use crate::plan::schedule::{Builder, Need, RunMode};
use crate::plan::step::{Op, Step};
use crate::plan::{Action, Surveyed};
use crate::values::first_few;
use crate::{Endpoint, Reason};

/// The step that installs a host's proxy or corrects its list, if either is due.
pub(super) fn upkeep(run: &Builder<'_>, host: &Surveyed) -> Option<Step> {
    let is_new = run.plan.hosts[&host.name].action.is_new();
    if run.addresses.retires_proxies || would_collide(run, host) {
        return None;
    }
    let wanted = run.addresses.proxy.as_ref();
    let proxy = match installed(host).filter(|_| !is_new) {
        Some(installed) if is_current(run, host, installed) => return None,
        Some(installed) => &installed.proxy,
        None => wanted.filter(|_| is_new || run.intent.mode != RunMode::Scale)?,
    };
    step(run, proxy, run.proxied.clone())
}

/// A control plane that listens everywhere on the proxy's port needs none: kube-proxy finds its own API server there.
pub(super) fn would_collide(run: &Builder<'_>, host: &Surveyed) -> bool {
    let port = installed(host)
        .map(|installed| &installed.proxy)
        .or(run.addresses.proxy.as_ref())
        .map(|proxy| proxy.port);
    let is_member = run.plan.hosts[&host.name].action == Action::Keep;
    let info = host.info.as_ref().filter(|_| is_member);
    let actual = info.and_then(|info| info.bind_address(Component::ApiServer));
    let wished = host.wished_bind_address(Component::ApiServer, run.request);
    let bind = if run.addresses.may_move { wished.or(actual) } else { actual.or(wished) };
    let own_port = info.and_then(|info| Some(info.control_plane.api_server.as_ref()?.url.port));
    host.is_control_plane()
        && bind.and_then(BindAddress::specific).is_none()
        && port == Some(own_port.unwrap_or(run.request.inventory.port_of(run.request.variables_of(host))))
}

/// Before an API server moves, the proxies learn its new address beside the old.
pub(super) fn announce_moves(run: &mut Builder<'_>) {
    let members = run.hosts(|action| action == Action::Keep && !run.addresses.moves.is_empty()).into_iter();
    let work = members.filter_map(|(host, _)| {
        let installed = installed(host)?;
        let old = run.addresses.moves.iter().map(|moved| &moved.from);
        let servers = distinct(run.proxied.iter().chain(old).cloned());
        Some((host, Vec::from_iter(step(run, &installed.proxy, servers))))
    });
    let told = run.rolling(
        "Announce the new addresses to",
        work.collect(),
        "Nothing has moved, because {} failed.",
        true,
    );
    run.gates.extend(told);
}

pub(super) fn retire(run: &mut Builder<'_>, needs: Vec<Need>) {
    let members = run
        .hosts(|action| action == Action::Keep && run.addresses.retires_proxies && run.plan.endpoint_ready);
    let work = members.into_iter().map(|(host, _)| (host, Vec::from_iter(removal(host, false))));
    if let Some(stage) = run.stage("Remove the local proxies", work.collect()) {
        stage.needs.extend(needs);
        stage.can_wait = true;
    }
}

pub(super) fn removal(host: &Surveyed, makes_room: bool) -> Option<Step> {
    installed(host)
        .map(|_| Step::new("Remove its local proxy", Reason::SettingDiffers, Op::RemoveProxy { makes_room }))
}

/// The API servers that every proxy leads to. One that is down for the moment stays, so that a reboot restarts no proxy.
pub(super) fn servers(run: &Builder<'_>) -> Vec<Endpoint> {
    distinct(addresses(run).flatten())
}

/// `None` for a control plane whose address is not known.
fn addresses(run: &Builder<'_>) -> impl Iterator<Item = Option<Endpoint>> {
    let joins =
        |host: &Surveyed| run.plan.hosts[&host.name].action.is_new() && run.intent.mode != RunMode::Repair;
    let is_one = |info: &NodeInfo| {
        matches!(info.state, State::Member | State::Unknown) && info.role != Some(Role::Worker)
    };
    let serving = (run.request.control_planes().filter(|host| !run.cluster.is_leaving(host)))
        .filter(move |host| joins(host) || host.info.as_ref().is_none_or(is_one));
    serving.map(move |host| {
        let variables = run.request.variables_of(host);
        let moves =
            run.addresses.rebound(host, run.request).iter().any(|(of, _)| *of == Component::ApiServer);
        // Until a run moves it, an API server is where it is, whatever its bind address is to be.
        let listening = host.info.as_ref().filter(|_| !joins(host) && !moves).and_then(|info| {
            let actual = info.bind_address(Component::ApiServer)?.specific();
            let wished = variables.specific_bind();
            let is_as_listed = actual == wished || (wished.is_none() && variables.access_ip.is_some());
            Some(info.control_plane.api_server.as_ref().filter(|_| !is_as_listed)?.url.clone())
        });
        listening.or_else(|| run.request.reached_at(host))
    })
}

/// An entry that the inventory does not explain may be a live control plane's.
fn only_adds(run: &Builder<'_>) -> bool {
    run.addresses.has_stray_control_plane || addresses(run).any(|address| address.is_none())
}

/// A run with `--limit` cannot reach all proxies.
pub(super) fn warn_of_the_rest(run: &mut Builder<'_>) {
    let adds_control_plane = run.new_hosts().iter().any(|(host, _)| host.role == Role::ControlPlane);
    let left_out = run.request.names(|host| host.role == Role::Worker && !run.request.includes(host));
    if adds_control_plane && run.addresses.proxy.is_some() && !left_out.is_empty() {
        let hosts = first_few(&left_out);
        run.warnings.push(format!(
            "The proxies on {hosts} learn of the new control plane at the next run that includes them."
        ));
    }
}

fn installed(host: &Surveyed) -> Option<&Installed> {
    host.info.as_ref()?.local_proxy.as_ref()
}

/// Its files do not show that a proxy runs, so one that something is about to depend on is tried again.
fn is_current(run: &Builder<'_>, host: &Surveyed, installed: &Installed) -> bool {
    let named = host.info.iter().flat_map(|info| &info.named_servers);
    let is_unused = run.addresses.proxy.is_some()
        && !host.is_control_plane()
        && !named.clone().any(|named| named.server.host.is_loopback());
    run.proxied.iter().all(|server| installed.servers.contains(server))
        && (only_adds(run) || installed.servers.iter().all(|server| run.proxied.contains(server)))
        && run.addresses.moves.is_empty()
        && !run.addresses.is_turning_on
        && !is_unused
}

fn step(run: &Builder<'_>, proxy: &Proxy, servers: Vec<Endpoint>) -> Option<Step> {
    let title = format!("Run {} as a local proxy to every control plane", proxy.kind.name());
    let only_adds = only_adds(run);
    (!servers.is_empty()).then(|| {
        Step::new(title, Reason::SettingDiffers, Op::Proxy { proxy: proxy.clone(), servers, only_adds })
    })
}
