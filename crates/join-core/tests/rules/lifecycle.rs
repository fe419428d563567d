//! The rules of drains, backups, revisions and changed overrides.

use std::path::Path;

use join_core::drain::{Budget, Pod};
use join_core::etcd::Database;
use join_core::kubeadm::reconfiguration::{Drift, Kind};
use join_core::kubeadm::{backup, names, upgrade};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::{seeded, with};

fn pod(metadata: Value) -> Pod {
    let usual = json!({"namespace": "n", "name": "p", "labels": {"app": "web"}, "ownerReferences": [{"controller": true, "kind": "ReplicaSet"}]});
    Pod::of(&json!({"metadata": with(usual, metadata), "status": {"phase": "Running"}}))
}

fn budget(selector: Value, desired: u32) -> Budget {
    Budget::of(
        &json!({"metadata": {"namespace": "n", "name": "b"}, "spec": {"selector": selector}, "status": {"expectedPods": 2, "desiredHealthy": desired}}),
    )
}

#[test]
fn a_budget_stops_a_drain_at_once_only_if_no_wait_could_help() {
    let blocks = |budgets: &[Budget]| pod(json!({})).obstacle(budgets, false).is_some();
    let term = |operator, values| json!({"matchExpressions": [{"key": "app", "operator": operator, "values": values}]});
    for selector in [
        json!({}),
        json!({"matchLabels": {"app": "web"}}),
        term("In", ["web"]),
        term("NotIn", ["db"]),
        term("Exists", [""]),
    ] {
        assert!(blocks(&[budget(selector.clone(), 2)]) && !blocks(&[budget(selector, 1)]));
    }
    for selector in
        [Value::Null, json!({"matchLabels": {"app": "db"}}), term("In", ["db"]), term("DoesNotExist", [""])]
    {
        assert!(!blocks(&[budget(selector, 2)]));
    }
    assert!(blocks(&[budget(json!({}), 1), budget(json!({}), 1)]));
    assert!(pod(json!({"namespace": "other"})).obstacle(&[budget(json!({}), 2)], false).is_none());
}

#[test]
fn a_pod_with_no_controller_stops_the_drain_of_a_live_node() {
    let bare = pod(json!({"ownerReferences": []}));
    assert!(bare.obstacle(&[], false).is_some() && bare.obstacle(&[], true).is_none());
    assert!(!pod(json!({"ownerReferences": [{"controller": true, "kind": "DaemonSet"}]})).must_go());
    assert!(!pod(json!({"annotations": {"kubernetes.io/config.mirror": "x"}})).must_go());
}

#[test]
fn a_removed_control_planes_names_leave_every_list_and_nothing_else_changes() {
    let document = |lists: [&str; 2]| {
        format!(
            "apiServer:\n  certSANs:\n{}# note\netcd:\n  local:\n    peerCertSANs:\n{}",
            lists[0], lists[1]
        )
    };
    let before = document(["  - 198.51.100.11\n  - 198.51.100.110\n  - \"CP1\"\n", "    - 198.51.100.11\n"]);
    let after = names::removed_from(&before, &["198.51.100.11".into(), "cp1".into()]).unwrap();
    assert_eq!(after, document(["  - 198.51.100.110\n", ""]));
}

#[test]
fn a_backup_leaves_out_what_each_host_makes_for_itself() {
    let is_left_out = |name| backup::is_of_one_host(&Path::new("/etc/kubernetes").join(name));
    let own = [
        "pki/apiserver.key",
        "pki/etcd/peer.crt",
        "admin.conf",
        "manifests/etcd.yaml",
        "patches/kube-scheduler_kubejoin+json.yaml",
    ];
    let shared =
        ["pki/ca.key", "pki/sa.pub", "pki/encryption.yaml", "manifests/kube-vip.yaml", "patches/etcd.yaml"];
    assert_eq!((own.map(is_left_out), shared.map(is_left_out)), ([true; 5], [false; 5]));
    assert!(backup::Header::parse(r#"{"format": 2}"#).err().unwrap().msg.contains("format 2"));
}

#[test]
fn changed_overrides_replace_the_recorded_ones_and_keep_what_others_added() {
    let flags = |pairs: &[(&str, &str)]| json!({"apiServer": {"extraArgs": pairs.iter().map(|(name, value)| json!({"name": name, "value": value})).collect::<Value>()}});
    let of = |cluster: Value| json!({"ClusterConfiguration": cluster});
    let current = flags(&[("theirs", "1"), ("dropped", "1"), ("changed", "1")]);
    let (old, new) =
        (of(flags(&[("dropped", "1"), ("changed", "1")])), of(flags(&[("changed", "2"), ("added", "1")])));
    let updated = Kind::Cluster.updated(&current, &old, &new);
    assert_eq!(updated, flags(&[("theirs", "1"), ("changed", "2"), ("added", "1")]));
    assert_eq!(Kind::Cluster.updated(&updated, &old, &new), updated);
    // A cluster of the first release has no record.
    assert!(Drift::of(&old, &json!({}), |_| Some(current.clone())).kinds.is_empty());
    assert_eq!(
        Drift::of(&of(json!({"networking": {"dnsDomain": "x"}})), &json!({}), |_| Some(current.clone()))
            .fixed,
        ["networking"]
    );
}

#[test]
fn a_flag_that_kubeadm_would_drop_is_found() {
    let command = [
        "kube-apiserver",
        "--secure-port=6443",
        "--event-ttl=2h",
        "--audit-log-path=-",
        "--encryption-provider-config=/e",
    ];
    let manifest =
        json!({"spec": {"containers": [{"name": "kube-apiserver", "command": command}]}}).to_string();
    let cluster = json!({"apiServer": {"extraArgs": {"event-ttl": "2h"}}});
    let edits =
        upgrade::hand_edits("kube-apiserver", &manifest, &cluster, "value: --audit-log-path=-").unwrap();
    assert_eq!(edits, ["--encryption-provider-config of kube-apiserver"]);
    let volume = json!({"name": "etcd-data", "hostPath": {"path": "/var/lib/etcd-from-backup"}});
    let etcd = json!({"spec": {"containers": [{"command": ["etcd", "--data-dir=/var/lib/etcd", "--snapshot-count=5"]}], "volumes": [volume]}});
    assert_eq!(
        upgrade::hand_edits("etcd", &etcd.to_string(), &cluster, "").unwrap(),
        ["--snapshot-count of etcd", "the volume etcd-data of etcd"]
    );
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn no_order_of_restores_takes_a_revision_backwards(restores in prop::collection::vec((any::<prop::sample::Index>(), 1..1000_i64, 0..50_000_u64, any::<bool>()), 1..8)) {
        let (mut now, mut snapshots) = (1_800_000_000, vec![500]);
        for (which, seconds, writes_per_second, is_blank) in restores {
            let reached = snapshots[snapshots.len() - 1] + writes_per_second * seconds.unsigned_abs();
            now += seconds;
            // On blank hosts, nothing is known of the revision that was reached.
            let old = Database { revision: *which.get(&snapshots[..1.max(snapshots.len() - 1)]), ..Database::default() };
            let restored = old.revision + old.bump(if is_blank { 0 } else { reached }, now);
            prop_assert!(restored > reached);
            snapshots.push(restored);
        }
    }

    #[test]
    fn no_damage_to_a_database_makes_its_reader_crash_or_spin(damage in prop::collection::vec((28..300_usize, any::<u8>()), 0..60)) {
        let mut file = vec![0; 300];
        file[16..28].copy_from_slice(&[0xED, 0xDA, 0x0C, 0xED, 2, 0, 0, 0, 80, 0, 0, 0]);
        damage.into_iter().for_each(|(place, byte)| file[place] = byte % 4);
        let read = |offset: u64, length: usize| Some(file.get(usize::try_from(offset).ok()?..)?.get(..length)?.to_vec());
        prop_assert!(Database::read(&read).is_none());
    }
}
