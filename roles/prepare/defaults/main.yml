---
kube_version: 1.34.3
bin_dir: /usr/local/bin

kubejoin_release_url: https://dl.k8s.io/release
github_url: https://github.com
kubejoin_binaries_dir: ""
kubejoin_binary_checksums: {}

kubejoin_swap: refuse
kubejoin_ipv6_forwarding: "{{ ipv6_stack | default(false) | bool or not ipv4_stack | default(true) | bool }}"

kubejoin_containerd_cri_options: {}
