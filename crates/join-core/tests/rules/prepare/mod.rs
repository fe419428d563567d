//! Hosts as their facts, and what they are told.

mod embedded;
mod kernel;
mod programs;
mod proxy;
mod runtime;

use join_core::Result;
use join_core::prepare::facts::{self, Program, Runtime, Unit};
use join_core::prepare::{Facts, Plan, Release};
use serde_json::{Value, json};

use crate::support::{from_json, reason, with};

const DEBIAN_12: &str = "ID=debian\nVERSION_ID=\"12\"";
const DEBIAN_13: &str = "ID=debian\nVERSION_ID=\"13\"";
const ROCKY_9: &str = "ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\nVERSION_ID=\"9.6\"";
const ALMA_10: &str = "ID=\"almalinux\"\nID_LIKE=\"rhel centos fedora\"\nVERSION_ID=\"10.0\"";
const FLATCAR: &str = "ID=flatcar\nID_LIKE=coreos\nVERSION_ID=4230.2.0";
const CONFIG: &str = "/etc/containerd/config.toml";
const SUITABLE: &str =
    "disabled_plugins = []\n[plugins.cri.cni]\n  bin_dir = \"/opt/cni/bin\"\n    SystemdCgroup = true\n";

/// A fresh cloud image.
fn blank(os_release: &str) -> Facts {
    Facts {
        os_release: os_release.to_owned(),
        machine: "x86_64".to_owned(),
        kernel_release: "6.12.0-55.el10.x86_64".to_owned(),
        has_systemd: true,
        has_cgroup_v2: true,
        can_load_modules: true,
        commands: ["curl", "gzip", "ip", "modprobe", "sysctl", "tar"].map(String::from).into(),
        ..Facts::default()
    }
}

/// A host that has all that Kubernetes 1.34.3 needs.
fn ready(os_release: &str) -> Facts {
    let mut host = blank(os_release);
    host.commands.extend(["conntrack", "iptables", "runc"].map(String::from));
    for path in facts::FORWARDING.into_iter().chain([facts::MODULES_FILE, facts::SYSCTL_FILE]) {
        put(&mut host, path, "1\n");
    }
    kubernetes(&mut host, "/usr/local/bin", "v1.34.3");
    host.containerd =
        runtime("/usr/bin/containerd", "containerd github.com/containerd/containerd 1.7.24~ds1");
    host.containerd.programs[0].settings = SUITABLE.to_owned();
    plugins(&mut host, "/opt/cni/bin");
    host
}

fn put(host: &mut Facts, path: &str, content: &str) {
    host.files.insert(path.to_owned(), content.to_owned());
}

fn plugins(host: &mut Facts, folder: &str) {
    host.plugins
        .insert(folder.to_owned(), ["bridge", "host-local", "loopback", "portmap"].map(String::from).into());
}

fn program(path: &str, printed: &str) -> Program {
    Program { path: path.to_owned(), release: Release::printed_in(printed), ..Program::default() }
}

fn running(command: &str) -> Unit {
    Unit(format!(
        "ExecStart={{ path=x ; argv[]={command} ; ignore_errors=no }}\nLoadState=loaded\nActiveState=active\n\
         EnvironmentFiles=/var/lib/kubelet/kubeadm-flags.env (ignore_errors=yes)\nUnitFileState=enabled\n"
    ))
}

fn runtime(path: &str, printed: &str) -> Runtime {
    Runtime { unit: running(path), programs: vec![program(path, printed)], is_stale: false }
}

fn kubernetes(host: &mut Facts, folder: &str, release: &str) {
    for name in facts::KUBERNETES_PROGRAMS {
        host.programs.insert(name.to_owned(), program(&format!("{folder}/{name}"), release));
    }
    host.kubelet = running(&format!("{folder}/kubelet --config=x"));
}

fn judge(host: &Facts, options: Value) -> Result<Plan> {
    join_core::prepare::plan(&from_json(with(json!({"kube_version": "1.34.3"}), options)), host)
}

#[track_caller]
fn plan(host: &Facts, options: Value) -> Plan {
    judge(host, options).unwrap()
}

#[track_caller]
fn refusal(host: &Facts, options: Value) -> String {
    let fault = judge(host, options).unwrap_err();
    format!("{}: {} {}", fault.reason, fault.msg, fault.hint)
}

fn downloads(plan: &Plan) -> Vec<&str> {
    plan.downloads.iter().map(|download| download.name.as_str()).collect()
}

fn commands(plan: &Plan) -> Vec<String> {
    plan.commands.iter().map(|words| words.join(" ")).collect()
}

fn file<'a>(plan: &'a Plan, path: &str) -> Option<&'a str> {
    plan.files.iter().find(|file| file.path == path).map(|file| file.content.as_str())
}

#[test]
fn a_blank_host_of_any_other_system_is_refused_and_a_ready_one_is_not() {
    let systems = [
        (DEBIAN_12, "ok"),
        (DEBIAN_13, "ok"),
        ("ID=ubuntu\nID_LIKE=debian\nVERSION_ID=\"22.04\"", "ok"),
        ("ID=ubuntu\r\nVERSION_ID='26.04'\r\n", "ok"),
        ("ID=\"rhel\"\nID_LIKE=\"fedora\"\nVERSION_ID=\"9.4\"", "ok"),
        ("ID=\"ol\"\nID_LIKE=\"fedora\"\nVERSION_ID=\"9.5\"", "ok"),
        (ROCKY_9, "ok"),
        (ALMA_10, "ok"),
        ("ID=debian\nVERSION_ID=\"11\"", "unsupported_host"),
        ("ID=ubuntu\nID_LIKE=debian\nVERSION_ID=\"20.04\"", "unsupported_host"),
        ("ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\nVERSION_ID=\"8.10\"", "unsupported_host"),
        ("ID=fedora\nVERSION_ID=43", "unsupported_host"),
        (FLATCAR, "unsupported_host"),
        ("", "unsupported_host"),
    ];
    for (system, expected) in systems {
        assert_eq!(reason(judge(&blank(system), json!({}))), expected, "{system}");
        assert_eq!(plan(&ready(system), json!({})).needs, [""; 0], "{system}");
    }
}

#[test]
fn packages_have_their_systems_names() {
    for (system, packages, command) in [
        (DEBIAN_13, "conntrack iptables tar", "apt-get"),
        (ALMA_10, "conntrack-tools iptables-nft tar", "dnf"),
    ] {
        let mut host = blank(system);
        host.commands.remove("tar");
        let install = plan(&host, json!({})).package_commands.pop().unwrap().join(" ");
        assert!(install.contains(&format!("{command} install")) && install.ends_with(packages), "{install}");
    }
}

#[test]
fn a_member_keeps_its_runtime_and_programs_until_it_is_reset() {
    let mut host = Facts { is_member: true, has_swap: true, has_cgroup_v2: false, ..ready(DEBIAN_12) };
    host.containerd = Runtime::default();
    host.plugins.clear();
    let options = json!({"kube_version": "1.36.4", "https_proxy": "proxy.example.com:3128"});
    let kept = plan(&host, options.clone());
    assert_eq!((kept.needs, kept.cri_socket), (vec![], None));

    let as_blank = with(options, json!({"as_blank": true}));
    assert!(refusal(&host, as_blank.clone()).contains("cgroup v1"));
    let host = Facts { has_swap: false, has_cgroup_v2: true, ..host };
    assert_eq!(downloads(&plan(&host, as_blank))[..4], ["kubeadm", "kubelet", "kubectl", "runc.amd64"]);
}
