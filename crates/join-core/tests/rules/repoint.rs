//! Which server a kubeconfig should name.

use std::net::IpAddr;

use join_core::Endpoint;
use join_core::repoint::Repoint;
use join_core::selection::Mode::{Always, IfUnreachable};

use crate::support::parsed;

const OWN: &str = "198.51.100.13";

#[test]
fn a_kubeconfig_returns_to_the_endpoint_unless_its_server_is_deliberate() {
    let servers: [Endpoint; 3] = ["cp1", "cp2", OWN].map(parsed);
    for (current, endpoint, mode, expected, pinned) in [
        ("old", None, IfUnreachable, vec!["old", "cp1", "cp2", OWN], false),
        ("old", None, Always, vec!["cp1", "cp2", OWN], false),
        ("cp2", None, IfUnreachable, vec!["cp2", "cp1", OWN], false),
        ("vip", Some("vip"), Always, vec!["vip", "cp1", "cp2", OWN], false),
        ("cp2", Some("vip"), IfUnreachable, vec!["vip", "cp2", "cp1", OWN], true),
        ("cp2", Some("cp2"), IfUnreachable, vec!["cp2", "cp1", OWN], false),
        ("lb", Some("vip"), IfUnreachable, vec!["lb", "vip", "cp1", "cp2", OWN], false),
        ("lb", Some("vip"), Always, vec!["vip", "lb", "cp1", "cp2", OWN], false),
        ("localhost", Some("vip"), Always, vec!["localhost", "vip", "cp1", "cp2", OWN], false),
        (OWN, Some("vip"), Always, vec![OWN, "vip", "cp1", "cp2"], false),
    ] {
        let (current, endpoint) = (&parsed(current), endpoint.map(parsed));
        let is_local = |ip| ip == parsed::<IpAddr>(OWN);
        let rule = Repoint { current, endpoint: endpoint.as_ref(), servers: &servers, mode, is_local };
        let hosts: Vec<_> = rule.candidates().iter().map(|server| server.host.to_string()).collect();
        assert_eq!(hosts, expected, "{current} {mode:?}");
        assert_eq!(rule.is_pinned_at(current), pinned, "{current} {mode:?}");
    }
}
