use join_core::distro::{Distribution, KUBEADM, Role};
use join_core::ports::{Answer, Peer, judge, probes};
use serde_json::{Value, json};

use crate::support::{from_json, reason, with};

fn peer(role: &str, extra: Value) -> Vec<Peer> {
    vec![from_json(with(json!({"name": "n1", "address": "198.51.100.11", "role": role}), extra))]
}

#[test]
fn each_role_dials_what_it_needs() {
    let cases: [(Role, &str, Value, bool, &[u16]); 7] = [
        (Role::ControlPlane, "control_plane", json!({}), true, &[2380, 2379, 6443, 10250]),
        (Role::ControlPlane, "control_plane", json!({"port": 8443}), false, &[8443, 10250]),
        (Role::ControlPlane, "control_plane", json!({"up": false}), true, &[]),
        (Role::ControlPlane, "worker", json!({}), true, &[10250]),
        (Role::Worker, "control_plane", json!({}), true, &[6443]),
        (Role::Worker, "control_plane", json!({"address": "[2001:db8::11]:7443"}), true, &[7443]),
        (Role::Worker, "worker", json!({}), true, &[]),
    ];
    for (role, peer_role, extra, has_etcd, ports) in cases {
        let peers = peer(peer_role, extra);
        let dialled: Vec<u16> =
            probes(&KUBEADM, role, &peers, has_etcd).iter().map(|probe| probe.target.port).collect();
        assert_eq!(dialled, ports);
    }
}

#[test]
fn only_etcds_ports_of_a_running_peer_stop_a_join() {
    use Answer::{Dropped, Open, Rejected};
    let unknown = || Answer::Unknown("no route".to_owned());
    let cases = [
        (json!(true), [Open, Open, Open, Open], "ok", 0),
        (json!(true), [Dropped, Open, Open, Open], "port_closed", 0),
        (json!(true), [Open, Rejected, Open, Open], "port_closed", 0),
        (json!(true), [Open, Open, Dropped, Rejected], "ok", 2),
        (json!(true), [unknown(), unknown(), Open, Open], "ok", 1),
        (json!(null), [Dropped, Dropped, Rejected, Dropped], "ok", 0),
        (json!(null), [Dropped, Dropped, Open, Dropped], "port_closed", 0),
    ];
    for (up, answers, expected, warnings) in cases {
        let peers = peer("control_plane", json!({"up": up}));
        let outcome = judge(&probes(&KUBEADM, Role::ControlPlane, &peers, true), &answers);
        assert_eq!(outcome.as_ref().map_or(0, |report| report.warnings.len()), warnings, "{answers:?}");
        assert_eq!(reason(outcome), expected, "{answers:?}");
    }
}

/// k0s: docs/networking.md. rke2-docs: docs/install/requirements.md.
#[test]
fn the_other_distributions_have_ports_of_their_own() {
    let cases: [(Distribution, Role, &[u16]); 6] = [
        (Distribution::K0s, Role::ControlPlane, &[2380, 9443, 6443, 8132]),
        (Distribution::K0s, Role::Worker, &[6443, 8132]),
        (Distribution::K3s, Role::ControlPlane, &[2380, 2379, 6443]),
        (Distribution::K3s, Role::Worker, &[6443]),
        (Distribution::Rke2, Role::ControlPlane, &[2380, 2379, 9345, 6443]),
        (Distribution::Rke2, Role::Worker, &[9345, 6443]),
    ];
    let peers = peer("control_plane", json!({"up": true}));
    for (distribution, role, ports) in cases {
        let probes = probes(distribution.profile(), role, &peers, true);
        assert_eq!(probes.iter().map(|probe| probe.target.port).collect::<Vec<_>>(), ports);
        let outcome = judge(&probes, &vec![Answer::Dropped; ports.len()]);
        assert_eq!(reason(outcome), if role == Role::Worker { "ok" } else { "port_closed" });
    }
}
