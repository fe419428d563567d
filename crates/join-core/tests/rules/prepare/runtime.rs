use super::*;

const UNIT: &str = "/etc/systemd/system/containerd.service";

fn with_containerd(printed: &str, settings: &str) -> Facts {
    let mut host = Facts { containerd: runtime("/usr/bin/containerd", printed), ..ready(DEBIAN_13) };
    host.containerd.programs[0].settings = settings.to_owned();
    host
}

#[test]
fn containerd_is_replaced_only_when_it_is_too_old() {
    for (printed, kubernetes, is_kept) in [
        ("containerd github.com/containerd/containerd 1.6.20~ds1 1.6.20~ds1-1+b1", "1.34.3", true),
        ("containerd github.com/containerd/containerd 1.6.20~ds1 1.6.20~ds1-1+b1", "1.35.0", false),
        ("containerd github.com/containerd/containerd 1.5.9-0ubuntu3", "1.31.0", false),
        ("containerd containerd.io 1.7.28 b98a3aace656320842a23f4a392a33f46af97866", "1.37.4", true),
        ("containerd containerd.io 1.7.28 b98a3aace656320842a23f4a392a33f46af97866", "1.38.0", false),
        ("containerd github.com/containerd/containerd/v2 v2.1.4 75cb2b7", "1.38.0", true),
    ] {
        let steps = plan(&with_containerd(printed, SUITABLE), json!({"kube_version": kubernetes}));
        assert_eq!(!downloads(&steps).contains(&"containerd-2.3.4-linux-amd64.tar.gz"), is_kept, "{printed}");
        assert_eq!(file(&steps, UNIT).is_none(), is_kept);
        assert_eq!(steps.cri_socket.unwrap(), "unix:///run/containerd/containerd.sock");
    }
    let too_old = json!({"kube_version": "1.38.0", "containerd_version": "v1.7.28"});
    assert!(refusal(&blank(DEBIAN_13), too_old).contains("`containerd_version`"));
}

#[test]
fn a_run_that_stopped_halfway_is_finished() {
    let mut unpacked = with_containerd("1.5.9", SUITABLE);
    let new = Program { settings: SUITABLE.to_owned(), ..program("/usr/local/bin/containerd", "v2.3.4") };
    unpacked.containerd.programs.push(new);
    let steps = plan(&unpacked, json!({}));
    assert!(file(&steps, UNIT).unwrap().contains("ExecStart=/usr/local/bin/containerd\n"));

    let mut configured = ready(DEBIAN_13);
    configured.containerd.is_stale = true;
    for steps in [steps, plan(&configured, json!({}))] {
        assert!(steps.downloads.is_empty());
        assert_eq!(commands(&steps).last().unwrap(), "systemctl restart containerd");
    }
}

#[test]
fn a_containerd_that_others_use_keeps_its_program_and_settings() {
    let disabled = "disabled_plugins = [\"cri\"]\n#root = \"/var/lib/containerd\"\n";
    let docker: fn(&mut Facts) = |host| host.commands.extend(["dockerd".to_owned()]);
    let nerdctl: fn(&mut Facts) = |host| host.busy_namespaces.push("default".to_owned());
    let old_pods: fn(&mut Facts) = |host| host.busy_namespaces.push("k8s.io".to_owned());
    for (user, expected) in [(docker, "unsupported_host"), (nerdctl, "unsupported_host"), (old_pods, "ok")] {
        let (mut old, mut new) = (with_containerd("1.5.9", SUITABLE), with_containerd("1.7.28", disabled));
        user(&mut old);
        user(&mut new);
        assert_eq!(reason(judge(&old, json!({}))), expected);
        put(&mut new, CONFIG, disabled);
        assert!(file(&plan(&new, json!({})), CONFIG).is_some());
        put(&mut new, CONFIG, &format!("{disabled}root = \"/data/containerd\"\n"));
        assert_eq!(reason(judge(&new, json!({}))), expected);
    }
}

#[test]
fn the_configuration_names_the_cni_folder_as_that_release_wants_it() {
    for (printed, options, line) in [
        ("1.7.24", json!({}), "cni.bin_dir = \"/opt/cni/bin\""),
        ("v2.0.6", json!({"cni": {"bin_dir": "/srv/cni"}}), "cni.bin_dir = \"/srv/cni\""),
        ("v2.3.4", json!({}), "cni.bin_dirs = [\"/opt/cni/bin\"]"),
        ("v2.3.4", json!({"cni.bin_dir": "/srv/cni"}), "cni.bin_dirs = [\"/srv/cni\"]"),
    ] {
        let host = Facts { images: "r/etcd:3\nr/pause:3.10\n".to_owned(), ..with_containerd(printed, "") };
        let steps = plan(&host, json!({"containerd_cri_options": options}));
        let config = file(&steps, CONFIG).unwrap();
        assert!(config.contains(&format!("sandbox_image = \"r/pause:3.10\"\n{line}\n\n")), "{config}");
        assert_eq!(
            steps.downloads.first().map(|it| it.dest.as_str()),
            line.contains("srv").then_some("/srv/cni/")
        );
    }
    assert!(
        refusal(&blank(DEBIAN_13), json!({"containerd_cri_options": {"a": null}})).contains("cri_options")
    );
}

#[test]
fn plugins_go_where_the_runtime_looks() {
    let mut host = with_containerd("1.7.24", &SUITABLE.replace("/opt/cni/bin", "/usr/lib/cni"));
    let kept = plan(&host, json!({}));
    assert_eq!(
        (kept.downloads[0].dest.as_str(), kept.files.len(), kept.warnings.len()),
        ("/usr/lib/cni/", 0, 1)
    );

    put(&mut host, CONFIG, "# Written by kubejoin.cluster.prepare. containerd 2 reads this version too.\n");
    let corrected = plan(&host, json!({}));
    assert!(corrected.downloads.is_empty() && file(&corrected, CONFIG).unwrap().contains("/opt/cni/bin"));

    let both = "[plugins.cri.cni]\nbin_dir = '/srv/cni'\nbin_dirs = ['/opt/cni/bin']\nSystemdCgroup = true";
    assert_eq!(plan(&with_containerd("v2.1.4", both), json!({})).downloads[0].dest, "/srv/cni/");
}

#[test]
fn the_image_verifiers_folder_is_not_the_plugins() {
    let settings = "SystemdCgroup = true
        [plugins.'io.containerd.cri.v1.runtime'.cni]
          bin_dir = ''
          bin_dirs = ['/usr/lib/cni', '/opt/cni/bin']
        [plugins.'io.containerd.image-verifier.v1.bindir']
          bin_dir = '/opt/containerd/image-verifier/bin'";
    let steps = plan(&with_containerd("v2.1.9", settings), json!({}));
    assert!(steps.needs.is_empty() && steps.warnings.is_empty(), "{steps:?}");
}

#[test]
fn cri_o_is_used_when_it_is_there_and_new_enough() {
    let (crio, containerd) = ("unix:///var/run/crio/crio.sock", "unix:///run/containerd/containerd.sock");
    for (printed, has_containerd, options, expected) in [
        ("crio version 1.34.1", false, json!({}), crio),
        ("crio version 1.32.0", false, json!({}), crio),
        ("crio version 1.31.9", false, json!({}), containerd),
        ("crio version 1.31.9", false, json!({"container_manager": "crio"}), "unsupported_host"),
        ("", false, json!({"cri_socket": crio}), "unsupported_host"),
        ("crio version 1.34.1", true, json!({}), "unsupported_host"),
        ("crio version 1.34.1", true, json!({"container_manager": "containerd"}), containerd),
        (
            "crio version 1.34.1",
            true,
            json!({"cri_socket": "/run/crio/crio.sock"}),
            "unix:///run/crio/crio.sock",
        ),
        ("", true, json!({"cri_socket": crio, "container_manager": "containerd"}), "invalid_argument"),
        ("", true, json!({"container_manager": "docker"}), "unsupported_host"),
    ] {
        let mut host = Facts { crio: runtime("/usr/bin/crio", printed), ..ready(ROCKY_9) };
        if !has_containerd {
            host.containerd = Runtime::default();
        }
        let outcome = judge(&host, options.clone());
        assert!(expected != crio || outcome.as_ref().unwrap().needs.is_empty());
        let seen = outcome.map_or_else(|fault| fault.reason.to_string(), |steps| steps.cri_socket.unwrap());
        assert_eq!(seen, expected, "{printed} {options}");
    }
}

#[test]
fn cri_o_is_asked_for_its_plugin_folders() {
    let mut host = Facts { crio: runtime("/usr/bin/crio", "crio version 1.34.1"), ..ready(ROCKY_9) };
    host.crio.programs[0].settings =
        "# plugin_dirs = [\n# \t\"/opt/cni/bin/\",\n# ]\nplugin_dirs = [\n\t\"/usr/libexec/cni/\",\n]\na = \"b\"".to_owned();
    let options = json!({"container_manager": "crio"});
    assert_eq!(plan(&host, options.clone()).downloads[0].dest, "/usr/libexec/cni/");
    plugins(&mut host, "/usr/libexec/cni");
    assert!(plan(&host, options).needs.is_empty());
}

#[test]
fn a_host_with_cri_dockerd_keeps_it() {
    let mut host = with_containerd("1.7.28", "disabled_plugins = [\"cri\"]");
    host.sockets.insert(facts::CRI_DOCKERD_SOCKET.to_owned());
    let kept = plan(&host, json!({}));
    assert_eq!(
        (kept.needs.len(), kept.cri_socket.unwrap().as_str()),
        (0, "unix:///var/run/cri-dockerd.sock")
    );
    assert!(file(&plan(&host, json!({"container_manager": "containerd"})), CONFIG).is_some());
}

#[test]
fn a_registrys_password_makes_the_configuration_secret() {
    let login = json!({"registry.configs": {"registry.example.com": {"auth": {"password": "x"}}}});
    for (current, options, has_login) in [
        ("", login, true),
        ("[registry.configs.\"r\".auth]\n  password = \"x\"", json!({}), true),
        ("[registry.auths]\nversion = 2", json!({"sandbox_image": "r/pause:3"}), false),
    ] {
        let mut host = with_containerd("1.7.28", "");
        put(&mut host, CONFIG, current);
        let steps = plan(&host, json!({"containerd_cri_options": options}));
        assert_eq!([steps.files[0].has_login, steps.has_secret], [has_login; 2], "{current}");
    }
}
