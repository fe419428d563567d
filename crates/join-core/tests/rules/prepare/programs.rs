use super::*;

#[test]
fn files_come_from_upstreams_layout() {
    let steps = plan(
        &Facts { machine: "aarch64".to_owned(), ..blank(DEBIAN_13) },
        json!({"kube_version": "v1.36.4"}),
    );
    let seen: Vec<_> = steps.downloads[2..]
        .iter()
        .map(|it| {
            format!("{} {} {}", it.url.as_ref().unwrap(), it.checksum.rsplit('/').next().unwrap(), it.dest)
        })
        .collect();
    let expected = [
        "https://dl.k8s.io/release/v1.36.4/bin/linux/arm64/kubectl kubectl.sha256 /usr/local/bin/kubectl",
        "https://github.com/opencontainers/runc/releases/download/v1.4.3/runc.arm64 runc.sha256sum /usr/local/sbin/runc",
        "https://github.com/containerd/containerd/releases/download/v2.3.4/containerd-2.3.4-linux-arm64.tar.gz \
         containerd-2.3.4-linux-arm64.tar.gz.sha256sum /usr/local/bin/",
        "https://github.com/containernetworking/plugins/releases/download/v1.9.1/cni-plugins-linux-arm64-v1.9.1.tgz \
         cni-plugins-linux-arm64-v1.9.1.tgz.sha256 /opt/cni/bin/",
    ];
    assert_eq!(seen, expected);
    assert!(
        downloads(&plan(&blank(ROCKY_9), json!({}))).contains(&"containerd-static-2.3.4-linux-amd64.tar.gz")
    );
}

#[test]
fn a_checksum_is_found_in_every_form() {
    let mut host = ready(DEBIAN_13);
    host.commands.remove("runc");
    let (right, other) = ("ab".repeat(32), "cd".repeat(32));
    let signed = format!(
        "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA512\n\n{other}  runc.arm64\n{right}  runc.amd64\n\
         -----BEGIN PGP SIGNATURE-----\n"
    );
    let folder =
        |options| with(json!({"binaries_dir": "/srv/files", "binaries_dir_files": ["runc.amd64"]}), options);
    for options in [
        json!({"binaries_dir_checksums": {"runc.sha256sum": signed}}),
        json!({"binaries_dir_checksums": {"runc.sha256sum": format!("{other} *runc.arm64\r\n{right} *./runc.amd64\r\n")}}),
        json!({"binaries_dir_checksums": {"runc.sha256sum": format!("SHA256 (runc.arm64) = {other}\nSHA256 (runc.amd64) = {right}")}}),
        json!({"binaries_dir_checksums": {"runc.amd64.sha256": format!("\u{feff}{right}")}}),
        json!({"binaries_dir_checksums": {"runc.amd64.sha256": right.to_uppercase()}}),
        json!({"binaries_dir_checksums": {"runc.sha256sum": other}, "checksums": {"runc.amd64": format!("sha256:{right}")}}),
    ] {
        assert_eq!(plan(&host, folder(options)).downloads[0].checksum, right);
    }
    assert!(refusal(&host, folder(json!({}))).contains("no SHA-256 checksum for runc.amd64"));
    assert!(refusal(&host, folder(json!({"checksums": {"runc.amd64": "ab"}}))).contains("64 hexadecimal"));
}

#[test]
fn a_source_with_only_kubernetes_is_completed_from_packages_where_they_will_do() {
    let names = facts::KUBERNETES_PROGRAMS;
    let checksums: Value = names.map(|name| (name, "ab".repeat(32))).into_iter().collect();
    let folder = json!({"binaries_dir": "/srv/files", "binaries_dir_files": names, "checksums": checksums});
    let mirror = json!({"release_url": "http://198.51.100.10/release"});
    for options in [folder.clone(), mirror, json!({"containerd_package": "containerd"})] {
        let steps = plan(&blank(DEBIAN_12), options);
        assert_eq!(downloads(&steps), names);
        assert_eq!(steps.packages[..2], ["containerd", "containernetworking-plugins"]);
        assert_eq!(file(&steps, "/etc/systemd/system/containerd.service"), None);
    }
    assert!(plan(&ready(ROCKY_9), folder.clone()).needs.is_empty());
    assert!(refusal(&blank(ROCKY_9), folder.clone()).contains("/srv/files: there is no runc.amd64"));
    assert!(
        refusal(&blank(DEBIAN_12), with(folder, json!({"kube_version": "1.35.1"}))).contains("there is no")
    );
    let too_old = json!({"containerd_package": "containerd", "kube_version": "1.35.1"});
    assert!(refusal(&blank(DEBIAN_12), too_old).contains("Unset kubejoin_containerd_package"));
}

#[test]
fn a_packaged_kubeadm_is_never_hidden_or_overwritten() {
    for (folder, bin_dir, is_packaged, release, expected) in [
        ("/usr/bin", "/usr/local/bin", true, "v1.34.3", Ok((0, 0))),
        ("/usr/bin", "/usr/local/bin", true, "v1.34.1", Ok((0, 3))),
        ("/usr/bin", "/usr/local/bin", true, "v1.33.5", Err("unsupported_host")),
        ("/usr/bin", "/usr/local/bin", false, "", Err("unsupported_host")),
        ("/usr/bin", "/usr/bin/", true, "v1.33.5", Err("unsupported_host")),
        ("/usr/bin", "/usr/bin", false, "v1.33.5", Ok((3, 0))),
        ("/usr/local/bin", "/usr/local/bin", false, "v1.34.30", Ok((3, 0))),
    ] {
        let mut host = ready(DEBIAN_13);
        kubernetes(&mut host, folder, release);
        host.programs.values_mut().for_each(|program| program.is_packaged = is_packaged);
        let outcome =
            judge(&host, json!({"bin_dir": bin_dir})).inspect(|steps| assert!(steps.files.is_empty()));
        let seen =
            outcome.map(|it| (it.downloads.len(), it.warnings.len())).map_err(|it| it.reason.to_string());
        assert_eq!(seen, expected.map_err(str::to_owned), "{folder} {bin_dir} {release}");
    }
}

#[test]
fn a_read_only_usr_needs_another_bin_dir() {
    let mut host = Facts { programs: [].into(), ..ready(FLATCAR) };
    host.read_only_folders.insert("/usr/local/bin".to_owned());
    assert!(refusal(&host, json!({})).contains("/opt/bin"));
    let steps = plan(&host, json!({"bin_dir": "/opt/bin"}));
    assert!(
        file(&steps, "/etc/systemd/system/kubelet.service").unwrap().contains("ExecStart=/opt/bin/kubelet\n")
    );
}
