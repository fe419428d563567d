//! What a failure quotes from a static pod's logs.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use join_host::programs::logged_errors_under;

#[test]
fn a_container_that_has_just_been_restarted_is_quoted_from_its_run_before() {
    let pods = tempfile::tempdir().unwrap();
    let write = |pod: &str, log: &str, seconds_ago, text: &str| {
        let folder = pods.path().join(format!("kube-system_kube-apiserver-cp1_{pod}/kube-apiserver"));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(log), text).unwrap();
        let written = SystemTime::now() - Duration::from_secs(seconds_ago);
        File::open(folder.join(log)).unwrap().set_modified(written).unwrap();
    };
    let quoted = || logged_errors_under(pods.path(), "kube-apiserver").join("\n");
    write("old", "0.log", 7200, "Error: of the pod that was replaced\n");
    write("new", "0.log", 7100, "");
    assert_eq!(quoted(), "");
    write("new", "0.log", 3600, "Error: of a run that the pod has long recovered from\n");
    write("new", "1.log", 400, "Serving securely\n");
    assert_eq!(quoted(), "");
    write("new", "2.log", 300, "Error: unknown flag\n");
    write("new", "3.log", 2, "");
    assert_eq!(quoted(), "kube-apiserver: Error: unknown flag");
    write("new", "3.log", 1, "Error: cannot bind\n");
    assert_eq!(quoted(), "kube-apiserver: Error: cannot bind");
}
