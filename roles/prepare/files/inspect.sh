#!/bin/sh
# Usage: inspect.sh BIN_DIR vVERSION
# Prints, as JSON, what this host still lacks. It changes nothing. One script stands in for a
# dozen tasks, so that a host that is already prepared costs a single round trip.
set -u

bin_dir=$1
release=$2
PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/sbin:$bin_dir

has() { command -v "$1" >/dev/null; }
is_member() { [ -e /etc/kubernetes/kubelet.conf ]; }
has_swap() { grep -qs '^/' /proc/swaps; }

has_module() {
    case $1 in
    overlay) grep -qw overlay /proc/filesystems ;;
    br_netfilter) [ -d /proc/sys/net/bridge ] ;;
    esac
}

kernel_is_ready() {
    [ -e /etc/modules-load.d/kubejoin.conf ] && [ -e /etc/sysctl.d/99-kubejoin.conf ] &&
        has_module overlay || return 1
    for setting in ipv4/ip_forward bridge/bridge-nf-call-iptables bridge/bridge-nf-call-ip6tables; do
        grep -qsx 1 "/proc/sys/net/$setting" || return 1
    done
}

forwards_ipv6() {
    [ -e /etc/sysctl.d/99-kubejoin-ipv6.conf ] && grep -qsx 1 /proc/sys/net/ipv6/conf/default/forwarding
}

# Asks containerd, so that imported files and every version of the format count.
containerd_is_configured() {
    config=$(containerd config dump 2>/dev/null) &&
        echo "$config" | grep -q '^ *SystemdCgroup = true' &&
        ! echo "$config" | grep -Eq "^disabled_plugins = .*[\"'.]cri[\"'.]"
}

# True after a run that was interrupted between writing the file and restarting.
containerd_config_is_unread() {
    [ -n "$(find /etc/containerd/config.toml -newer /run/containerd/containerd.sock 2>/dev/null)" ]
}

service_is_enabled() { systemctl is-enabled --quiet "$1" 2>/dev/null; }

# A member's runtime carries pods and may not even be containerd, so it is taken as it is.
containerd_is_ready() {
    is_member || {
        containerd_is_configured && ! containerd_config_is_unread &&
            service_is_enabled containerd && systemctl is-active --quiet containerd
    }
}

has_command() { has "$1" || { [ "$1" = containerd ] && is_member; }; }

has_binary() {
    [ -x "$bin_dir/$1" ] || return 1
    # Replacing a member's binaries would be an upgrade, which takes more than that.
    is_member && return
    case $1 in
    kubeadm) "$bin_dir/$1" version --output=short ;;
    kubelet) "$bin_dir/$1" --version ;;
    kubectl) "$bin_dir/$1" version --client ;;
    esac 2>/dev/null | grep -Eq "(^| )$release([-+].*)?\$"
}

# A second copy in bin_dir would hide the one that a member runs.
is_only_in_bin_dir() { [ -x "$bin_dir/$1" ] || ! is_member || ! has "$1"; }

has_kubelet_unit() {
    unit=$(systemctl cat kubelet 2>/dev/null) || return 1
    is_member || {
        echo "$unit" | grep -qF "ExecStart=$bin_dir/kubelet" &&
            echo "$unit" | grep -q kubeadm-flags.env
    }
}

kubelet_is_ready() { has_kubelet_unit && service_is_enabled kubelet; }

# Usage: holds TEST...
holds() { if "$@"; then echo true; else echo false; fi; }

# Usage: failing TEST NAME...; prints the list of names that fail the test.
failing() {
    check=$1 names=
    shift
    for name; do
        "$check" "$name" || names="${names:+$names, }\"$name\""
    done
    echo "[$names]"
}

cat <<JSON
{
  "machine": "$(uname -m)",
  "has_systemd": $(holds test -d /run/systemd/system),
  "is_member": $(holds is_member),
  "has_swap": $(holds has_swap),
  "kernel_is_ready": $(holds kernel_is_ready),
  "forwards_ipv6": $(holds forwards_ipv6),
  "missing_modules": $(failing has_module overlay br_netfilter),
  "missing_commands": $(failing has_command conntrack containerd ip iptables),
  "containerd_is_configured": $(holds containerd_is_configured),
  "containerd_config_is_unread": $(holds containerd_config_is_unread),
  "containerd_is_ready": $(holds containerd_is_ready),
  "missing_binaries": $(failing has_binary kubeadm kubelet kubectl),
  "binaries_elsewhere": $(failing is_only_in_bin_dir kubeadm kubelet),
  "has_kubelet_unit": $(holds has_kubelet_unit),
  "kubelet_is_ready": $(holds kubelet_is_ready)
}
JSON
