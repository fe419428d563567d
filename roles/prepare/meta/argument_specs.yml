---
argument_specs:
  main:
    short_description: Make a systemd host ready for kubeadm
    description:
      - Sets up kernel modules, network settings, containerd, kubeadm, kubelet, kubectl and the kubelet's service.
        A step that is already met is left alone. Needs C(become).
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
      kubejoin_binaries_dir:
        description:
          - A folder on the controller to copy the binaries from, instead of downloading them.
          - Each is verified against C(NAME.sha256) beside it, or against O(kubejoin_binary_checksums).
        type: str
        default: ""
      kubejoin_binary_checksums:
        description: SHA-256 checksums by the binary's name. They take the place of the C(.sha256) files.
        type: dict
        default: {}
      kubejoin_swap:
        description:
          - What to do when swap is on.
          - V(refuse) fails before any change, unless the host already belongs to a cluster.
          - V(disable) turns it off and comments it out of C(/etc/fstab). Swap set up elsewhere, such as zram,
            returns at the next boot.
          - V(keep) leaves it on, for a kubelet that is configured to allow it.
        type: str
        choices: [refuse, disable, keep]
        default: refuse
      kubejoin_ipv6_forwarding:
        description:
          - Whether to turn IPv6 forwarding on, as kubeadm demands of a cluster with IPv6. By default when C(ipv4_stack) is false.
          - The kernel then ignores router advertisements, so a host that needs them must have C(accept_ra) at 2.
        type: bool
      kubejoin_containerd_package:
        description: The package to install where containerd is missing.
        type: str
        default: containerd
      kubejoin_containerd_cri_options:
        description:
          - More settings for containerd's CRI section, such as C(sandbox_image) or C(cni.bin_dir).
            Values are strings, numbers, booleans or lists.
          - They apply only when the role writes the configuration.
        type: dict
        default: {}
