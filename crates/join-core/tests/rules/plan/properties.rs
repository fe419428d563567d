//! What holds for any mix of hosts and settings.

use join_core::plan::Action;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::*;
use crate::support::seeded;

const NAMES: [&str; 5] = ["cp1", "cp2", "cp3", "w1", "w2"];

fn any_host(name: &'static str) -> impl Strategy<Value = (&'static str, Value)> {
    let traces = (
        select(vec!["member", "member", "partial", "orphaned", "foreign", "unknown"]),
        select(vec![None, None, Some("join"), Some("init")]),
        prop::bool::weighted(0.1),
        any::<[bool; 2]>(),
        prop::array::uniform3(select(vec!["up", "up", "down", "learner"])),
    );
    let touched = traces.prop_map(move |(state, operation, foreign, [serves, rejected], etcd)| {
        let info = match (name.starts_with("cp"), serves) {
            (true, true) => with_etcd(name, &NAMES.into_iter().zip(etcd).collect::<Vec<_>>()),
            (true, false) => control_plane(state),
            (false, _) => worker(state),
        };
        let info =
            with(info, json!({"state": state, "unfinished": operation, "credential_rejected": rejected}));
        if foreign { theirs(info) } else { info }
    });
    prop_oneof![6 => Just(absent()), 1 => Just(UNREACHABLE), 5 => touched].prop_map(move |info| (name, info))
}

fn any_run() -> impl Strategy<Value = Run> {
    let some = || subsequence(NAMES.to_vec(), 0..=NAMES.len());
    let hosts = NAMES.map(any_host).prop_map(Vec::from).prop_shuffle();
    (hosts, prop::option::weighted(0.2, some()), some(), some())
        .prop_map(|(hosts, limit, rejoin, remove)| Run { limit, rejoin, remove, ..run(hosts) })
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn nothing_is_founded_beside_a_host_that_may_be_a_member(run in any_run()) {
        let plan = run.plan();
        let founds = |name: &&str| matches!(plan.hosts[*name].action, Action::Init | Action::Reinit | Action::ResumeInit);
        prop_assert!(NAMES.into_iter().filter(founds).count() <= 1);
        if let Some(founder) = NAMES.into_iter().find(founds) {
            for (name, info) in &run.hosts {
                let never_worked = info["state"] == "partial" || info["unfinished"] == "init";
                let resumed = plan.hosts[*name].action == Action::ResumeInit;
                prop_assert!(info["state"] == "absent" || resumed || (never_worked && run.rejoin.contains(name)), "{name}");
                prop_assert!(*name == founder || info["state"] != "member", "{name} is a member");
                prop_assert_ne!(plan.hosts[*name].action, Action::Skip);
            }
        }
    }

    #[test]
    fn only_an_absent_host_joins_without_consent(run in any_run()) {
        let plan = run.plan();
        for (name, info) in &run.hosts {
            let verdict = &plan.hosts[*name];
            let permitted = match verdict.action {
                Action::Init | Action::Join => info["state"] == "absent",
                Action::Reinit | Action::Rejoin => run.rejoin.contains(name) && info["state"] != "foreign",
                Action::ResumeInit => info["unfinished"] == "init",
                Action::ResumeJoin => info["unfinished"] == "join" && info["state"] == "member",
                Action::Keep => info["state"] == "member",
                Action::Refuse => !verdict.note.hint.is_empty(),
                Action::Skip => true,
                Action::Renew | Action::Remove | Action::Restore => false,
            };
            prop_assert!(permitted, "{name}: {verdict:?}");
            let left_out = run.limit.as_ref().is_some_and(|limit| !limit.contains(name));
            prop_assert_eq!(verdict.action == Action::Skip, left_out);
        }
        prop_assert!(plan.leader.is_some() || plan.join_waves.is_empty());
    }

    #[test]
    fn only_a_dead_etcd_member_is_removed_and_only_with_consent(run in any_run()) {
        let plan = run.plan();
        for id in &plan.etcd_removals {
            let (_, leader) = run.hosts.iter().find(|(name, _)| plan.leader.as_deref() == Some(name)).unwrap();
            let member = leader["etcd_members"].as_array().unwrap().iter().find(|member| member["id"] == *id).unwrap();
            prop_assert_eq!(&member["healthy"], false);
            prop_assert!(run.remove.iter().chain(&run.rejoin).any(|name| member["name"] == *name));
        }
    }
}
