use super::*;

#[test]
fn cgroup_v1_needs_consent_from_1_35() {
    let host = Facts { has_cgroup_v2: false, ..blank(DEBIAN_12) };
    let skips = json!({"nodeRegistration": {"ignorePreflightErrors": ["SystemVerification"]}});
    let kubeadm = json!({"InitConfiguration": skips, "JoinConfiguration": skips});
    let kubelet = json!({"KubeletConfiguration": {"failCgroupV1": false}});
    for (version, overrides, expected) in [
        ("1.34.3", json!({}), "ok"),
        ("1.35.0", json!({}), "unsupported_host"),
        ("1.35.0", kubelet.clone(), "unsupported_host"),
        ("1.35.0", kubeadm.clone(), "unsupported_host"),
        ("1.37.4", with(kubeadm, kubelet), "ok"),
    ] {
        let options = json!({"kube_version": version, "kubeadm_overrides": overrides});
        assert_eq!(reason(judge(&host, options)), expected, "{version} {overrides}");
    }
}

#[test]
fn swap_that_is_not_in_fstab_stays_off() {
    let host = Facts { has_swap: true, swap_services: vec!["zramswap".to_owned()], ..ready(DEBIAN_13) };
    assert!(refusal(&host, json!({})).contains("kubejoin_swap"));
    assert!(plan(&host, json!({"swap": "keep"})).needs.is_empty());
    let disabled = plan(&host, json!({"swap": "disable"}));
    assert_eq!(commands(&disabled), ["systemctl mask swap.target zramswap", "swapoff --all"]);
    assert!(!disabled.edits_fstab);
    assert!(
        plan(&Facts { fstab: "/dev/sda2 none swap sw 0 0".to_owned(), ..host }, json!({"swap": "disable"}))
            .edits_fstab
    );
}

#[test]
fn missing_modules_are_those_of_the_running_kernel() {
    let lacking = |system| Facts {
        unloaded_modules: vec!["br_netfilter".to_owned()],
        can_load_modules: false,
        ..blank(system)
    };
    let steps = plan(&lacking(ALMA_10), json!({}));
    assert_eq!(steps.packages[0], "kernel-modules-extra-6.12.0-55.el10.x86_64");
    assert_eq!(
        commands(&steps)[..2],
        ["modprobe --all br_netfilter", "sysctl -p /etc/sysctl.d/99-kubejoin.conf"]
    );
    assert!(refusal(&lacking(DEBIAN_13), json!({})).contains("cannot load br_netfilter"));
}

#[test]
fn ipv6_is_forwarded_on_request() {
    let (mut host, options) = (ready(DEBIAN_13), json!({"ipv6_forwarding": true}));
    assert!(refusal(&host, options.clone()).contains("IPv6"));
    put(&mut host, facts::IPV6_FORWARDING, "0\n");
    assert_eq!(commands(&plan(&host, options)), ["sysctl -p /etc/sysctl.d/99-kubejoin-ipv6.conf"]);
}

#[test]
fn selinux_is_relaxed_only_on_request() {
    let mut host = blank(ROCKY_9);
    put(&mut host, facts::SELINUX_MODE, "1");
    put(&mut host, facts::SELINUX_CONFIG, "# SELINUX=enforcing\nSELINUX=enforcing\nSELINUXTYPE=targeted\n");
    let left = plan(&host, json!({}));
    assert_eq!((file(&left, facts::SELINUX_CONFIG), left.warnings.len()), (None, 1));
    assert!(left.packages.contains(&"container-selinux".to_owned()));
    let relaxed = plan(&host, json!({"selinux_state": "permissive"}));
    let config = "# SELINUX=enforcing\nSELINUX=permissive\nSELINUXTYPE=targeted\n";
    assert_eq!(file(&relaxed, facts::SELINUX_CONFIG), Some(config));
    assert!(commands(&relaxed).contains(&"setenforce 0".to_owned()));
}

#[test]
fn swap_that_was_turned_off_by_hand_would_return_at_boot() {
    for (fstab, returns) in [
        ("/swap.img\tnone\tswap\tsw\t0\t0\n", true),
        ("#/swap.img none swap sw 0 0\n/dev/sda2 none swap noauto 0 0\n/dev/sda3 /swap ext4 rw", false),
    ] {
        let host = Facts { fstab: fstab.to_owned(), ..ready(DEBIAN_13) };
        assert_eq!(!plan(&host, json!({})).warnings.is_empty(), returns, "{fstab}");
        assert_eq!(plan(&host, json!({"swap": "disable"})).edits_fstab, returns, "{fstab}");
    }
}
