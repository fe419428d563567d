---
kube_version: 1.34.3
bin_dir: /usr/local/bin

kubejoin_release_url: https://dl.k8s.io/release
kubejoin_binaries_dir: ""
kubejoin_binary_checksums: {}

kubejoin_swap: refuse
kubejoin_ipv6_forwarding: "{{ not ipv4_stack | default(true) | bool }}"

kubejoin_containerd_package: containerd
kubejoin_containerd_cri_options: {}
