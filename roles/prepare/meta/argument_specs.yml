---
argument_specs:
  main:
    short_description: Make a systemd host ready for kubeadm
    description:
      - Sets up kernel modules, network settings, a container runtime, the CNI plugins, kubeadm, kubelet, kubectl
        and the kubelet's service. A step that is already met is left alone. Needs C(become).
      - M(kubejoin.cluster.kube_host_plan) decides the steps, and refuses a host that cannot be made ready
        before anything is changed.
      - A host with C(/etc/kubernetes/kubelet.conf) belongs to a cluster. Its container runtime is not touched,
        and the binaries and the kubelet unit that it has are never replaced.
      - On other hosts, a containerd configuration that lacks the CRI or systemd cgroups is replaced,
        and a backup is kept beside it.
    options:
      kube_version:
        description: The Kubernetes release to install, with or without a leading C(v).
        type: str
        default: 1.34.3
      bin_dir:
        description: The folder on the host for kubeadm, kubelet and kubectl.
        type: str
        default: /usr/local/bin
      kube_image_repo:
        description: The repository of containerd's sandbox image. By default it is kubeadm's own.
        type: str
      kubejoin_release_url:
        description:
          - Where hosts download the binaries, as C(URL/vVERSION/bin/linux/ARCH/NAME).
          - Each is verified against C(NAME.sha256) beside it, or against O(kubejoin_binary_checksums).
        type: str
        default: https://dl.k8s.io/release
      github_url:
        description:
          - Where hosts download containerd, runc and the CNI plugins, as C(URL/OWNER/PROJECT/releases/download/vVERSION/NAME).
          - Each is verified against upstream's checksum file beside it, or against O(kubejoin_binary_checksums).
          - If only O(kubejoin_release_url) names a mirror, Debian and Ubuntu hosts get their distribution's packages instead.
        type: str
        default: https://github.com
      containerd_version:
        description: The release of containerd for a host that has none, or one that is too old. By default 2.3.4.
        type: str
      runc_version:
        description: The release of runc that goes with it. By default 1.4.3.
        type: str
      cni_version:
        description: The release of the CNI plugins for a host that lacks them. By default 1.9.1.
        type: str
      container_manager:
        description:
          - The container runtime, V(containerd), V(crio) or V(docker). The last two must be installed already.
          - By default it is the one that O(cri_socket) names, or else the host's own, or else containerd.
        type: str
      cri_socket:
        description: The runtime's socket. A runtime other than containerd and CRI-O must be running, and is left alone.
        type: str
      kubejoin_binaries_dir:
        description:
          - A folder on the controller to copy the binaries from, instead of downloading them.
          - Each is verified against C(NAME.sha256) or upstream's checksum file beside it, or against O(kubejoin_binary_checksums).
          - It may also hold containerd, runc and the CNI plugins, under upstream's file names. Without them,
            Debian and Ubuntu hosts get their distribution's packages.
        type: str
        default: ""
      kubejoin_binary_checksums:
        description: SHA-256 checksums by file name. They take the place of the checksum files.
        type: dict
        default: {}
      kubejoin_swap:
        description:
          - What to do when swap is on.
          - V(refuse) fails before any change, unless the host already belongs to a cluster.
          - V(disable) turns it off, comments it out of C(/etc/fstab), and masks C(swap.target) and the usual
            zram services.
          - V(keep) leaves it on, for a kubelet that is configured to allow it.
        type: str
        choices: [refuse, disable, keep]
        default: refuse
      kubejoin_ipv6_forwarding:
        description:
          - Whether to turn IPv6 forwarding on, as kubeadm demands of a cluster with IPv6.
            By default when C(ipv6_stack) is true or C(ipv4_stack) is false.
          - The kernel then ignores router advertisements, so a host that needs them must have C(accept_ra) at 2.
        type: bool
      kubejoin_containerd_package:
        description:
          - A package to install where containerd is missing, such as V(containerd) or V(containerd.io), instead of upstream's release.
          - Debian and Ubuntu hosts then get the CNI plugins from their distribution too.
        type: str
      kubejoin_containerd_cri_options:
        description:
          - More settings for containerd's CRI section, such as C(sandbox_image) or C(cni.bin_dir).
            Values are strings, numbers, booleans or lists.
          - They apply only when the role writes the configuration.
        type: dict
        default: {}
      preinstall_selinux_state:
        description: V(permissive) or V(disabled) makes an enforcing SELinux permissive. By default it is left as it is.
        type: str
      http_proxy:
        description: The proxy for C(http) URLs, for downloads, packages and the runtime. It may hold a password.
        type: str
      https_proxy:
        description: The same for C(https) URLs.
        type: str
      no_proxy:
        description: Names, addresses and subnets that are reached without the proxy. The cluster's own always are.
        type: raw
      additional_no_proxy:
        description: More of them.
        type: raw
