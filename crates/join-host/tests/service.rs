//! Which of a host's units runs its node.

use std::fs;

use join_core::distro::supervised::RKE2;
use join_host::service;

// rke2: bundle/lib/systemd/system
#[test]
fn of_two_disabled_units_a_servers_is_the_server_unit() {
    let root = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };
    let chosen = || service::read(&RKE2, root.path(), None).unwrap().name.unwrap();
    for role in ["agent", "server"] {
        write(
            &format!("usr/lib/systemd/system/rke2-{role}.service"),
            &format!("[Service]\nExecStart=/usr/bin/rke2 {role}\n"),
        );
    }
    assert_eq!(chosen(), "rke2-agent");
    write("var/lib/rancher/rke2/server/token", "");
    assert_eq!(chosen(), "rke2-server");
}
