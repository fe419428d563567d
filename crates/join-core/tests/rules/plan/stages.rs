//! The stages and steps that each job plans.

use join_core::plan::schedule::RunMode;

use super::*;

const VIP: &str = "https://198.51.100.100:6443";

impl Run {
    pub(super) fn mode(self, mode: RunMode) -> Self {
        Self { intent: Intent { mode, ..self.intent }, ..self }
    }

    fn behind_vip(self) -> Self {
        Self { variables: json!({"kube_apiserver_endpoint": VIP}), ..self }
    }

    /// A host's operations, with `|` between stages, `@` before another host that takes one, and `!` after one that
    /// also follows a failure.
    pub(super) fn steps(&self, host: &str) -> String {
        let word = |step: &join_core::plan::step::Step| {
            let place = step.host.iter().filter(|other| *other != host).map(|other| format!("@{other}"));
            let name = json!(step.op)["name"].as_str().unwrap().to_owned();
            [name].into_iter().chain(place).chain(step.always.then(|| "!".to_owned())).collect::<String>()
        };
        let schedule = self.plan().schedule.unwrap();
        let stages = schedule.hosts[host]
            .steps
            .values()
            .map(|steps| steps.iter().map(word).collect::<Vec<_>>().join(" "));
        stages.collect::<Vec<_>>().join(" | ")
    }

    /// Each stage's hosts, how many work at a time, and the places of the stages that it needs.
    pub(super) fn stages(&self) -> Vec<String> {
        let needs = |stage: &join_core::plan::schedule::Stage| {
            stage.needs.iter().map(|need| need.stage).collect::<Vec<_>>()
        };
        self.plan()
            .stages
            .iter()
            .map(|stage| format!("{} x{} {:?}", stage.hosts.join(" "), stage.at_once, needs(stage)))
            .collect()
    }
}

fn naming(server: &str, works: Option<bool>, info: Value) -> Value {
    with(
        info,
        json!({"named_servers": [{"path": "kubelet.conf", "server": server, "local": false, "works": works}]}),
    )
}

fn leader_with_vip(is_usable: bool) -> Value {
    with(live("cp1"), json!({"candidates": [report(VIP, is_usable)], "agreed_endpoint": VIP}))
}

#[test]
fn a_new_cluster_has_the_same_stages_whatever_its_size() {
    let blank = |names: &[&'static str]| run(names.iter().map(|name| (*name, absent())).collect::<Vec<_>>());
    let large = blank(&["cp1", "cp2", "cp3", "w1", "w2", "w3", "w4", "w5"]);
    assert_eq!(large.stages().len(), blank(&["cp1", "cp2", "w1"]).stages().len());
    assert_eq!(
        large.stages()[1..5],
        ["cp1 x0 []", "cp2 cp3 w1 w2 w3 w4 w5 x0 [1]", "cp2 cp3 x1 [1, 3]", "w1 w2 w3 w4 w5 x2 [1]"]
    );
}

#[test]
fn each_action_has_its_steps() {
    let three = [("cp1", "up"), ("cp2", "up"), ("cp3", "up")];
    let beside = |name, info| run([("cp1", with_etcd("cp1", &three)), (name, info)]).rejoin(&[name]);
    let of = |distribution, run| Run { distribution, ..run };
    let cases = [
        (
            run([("cp1", absent())]),
            "check | prepare begin start await_control_plane await_endpoint set_up confirm | await_ready",
        ),
        (
            of(
                Distribution::K3s,
                run([("cp1", unfinished("init", control_plane("partial")))]).rejoin(&["cp1"]),
            ),
            "check | prepare reset begin start await_control_plane confirm | await_ready",
        ),
        (
            beside("w1", absent()),
            "check | prepare | grant@cp1 find_server await_name@cp1 begin start confirm forget! \
             revoke@cp1! repoint | await_ready",
        ),
        (
            beside("cp2", control_plane("partial")),
            "check check_ports@cp1 | prepare | grant@cp1 find_server remove_member@cp1 reset prepare await_name@cp1 \
             guard_etcd@cp1 begin start await_control_plane confirm forget! revoke@cp1! repoint | await_ready",
        ),
        (
            beside("cp2", unfinished("join", live("cp2"))),
            "check | prepare | grant@cp1 find_server begin set_up await_control_plane confirm forget! revoke@cp1! \
             repoint | await_ready",
        ),
        (
            of(Distribution::K0s, beside("cp4", absent())),
            "check check_ports@cp1 | prepare | grant@cp1 find_server await_name@cp1 guard_etcd@cp1 begin start await_control_plane \
             confirm revoke@cp1! | await_ready",
        ),
        (beside("w1", absent()).mode(RunMode::Repair), ""),
        (beside("w1", worker("unknown")), ""),
    ];
    for (run, expected) in cases {
        assert_eq!(run.steps(run.hosts.last().unwrap().0), expected, "{run:?}");
    }
}

#[test]
fn a_member_is_repaired_only_where_that_is_due() {
    const MENDED: &str = "repoint await_ready";
    const OTHER: &str = "https://203.0.113.9:6443";
    let cp1 = url("cp1");
    // Its server, whether that works, whether the endpoint does, the mode, and its steps.
    let cases = [
        (VIP, Some(true), true, RunMode::Repair, ""),
        (VIP, Some(false), false, RunMode::Cluster, MENDED),
        (VIP, Some(false), false, RunMode::Scale, ""),
        (VIP, None, true, RunMode::Repair, ""),
        (&cp1, Some(true), true, RunMode::Cluster, MENDED),
        (&cp1, Some(true), false, RunMode::Cluster, ""),
        (OTHER, Some(true), true, RunMode::Cluster, ""),
        (OTHER, Some(true), true, RunMode::Repair, MENDED),
        ("https://127.0.0.1:6443", Some(true), true, RunMode::Repair, ""),
    ];
    for (server, works, vip_works, mode, expected) in cases {
        let hosts = [("cp1", leader_with_vip(vip_works)), ("w1", naming(server, works, worker("member")))];
        let run = run(hosts).behind_vip().mode(mode);
        assert_eq!(run.steps("w1"), expected, "{run:?}");
        assert_eq!(run.warnings().contains("is pinned"), server == cp1 && !vip_works, "{run:?}");
    }
}

#[test]
fn control_planes_are_repaired_singly_whatever_their_group_and_a_failure_stops_the_rest() {
    let stale = |info| naming(VIP, Some(false), info);
    let inheriting = with(live("cp2"), json!({"inherits_bind_address": true}));
    let hosts = [
        ("cp1", live("cp1")),
        ("cp2", inheriting),
        ("w1", stale(worker("member"))),
        ("w2", stale(live("cp4"))),
    ];
    assert_eq!(run(hosts.clone()).stages(), ["cp2 w2 x1 [0]", "w1 x2 [0, 1]"]);
    assert_eq!(run(hosts).steps("cp2"), "rebind await_control_plane await_ready");
}

#[test]
fn the_endpoint_is_recorded_only_by_a_run_over_all_hosts() {
    let leader = with(leader_with_vip(true), json!({"agreed_endpoint": null}));
    let run = run([("cp1", leader), ("w1", naming(&url("cp1"), Some(true), worker("member")))]).behind_vip();
    assert_eq!(run.steps("cp1"), "record_endpoint | restart_kube_proxy");
    assert_eq!(run.stages(), ["cp1 x0 []", "w1 x2 [0, 1]", "cp1 x0 [0, 1]"]);
    assert_eq!(run.clone().limit(&["cp1"]).steps("cp1"), "");
    assert_eq!(run.mode(RunMode::Scale).steps("cp1"), "");
}

#[test]
fn a_host_of_the_run_stands_in_for_a_leader_outside_the_limit() {
    let leader = with_etcd("cp1", &[("cp1", "up"), ("cp2", "up"), ("cp3", "down")]);
    let hosts = [("cp1", leader), ("cp2", live("cp2")), ("w1", UNREACHABLE), ("w2", worker("member"))];
    let run = Run { own: json!({"w1": {"addresses": {"ip": "198.51.100.21"}}}), ..run(hosts) };
    assert_eq!(run.limit(&["w1", "w2"]).remove(&["cp3"]).steps("w2"), "remove_member@cp1");
}

#[test]
fn a_check_shows_the_stages_of_the_real_run_and_takes_none_of_their_steps() {
    let real = run([("cp1", live("cp1")), ("w1", absent())]);
    let check = Run { intent: Intent { only_checks: true, ..real.intent }, ..real.clone() };
    assert_eq!(check.stages(), real.stages());
    assert_eq!(check.steps("w1"), "check | probe_join probe_name@cp1");
}
