---
__kubejoin_release: "v{{ kube_version | string | regex_replace('^v', '') }}"

# Commands that a node needs, and the package that has each one.
__kubejoin_package_of_command:
  conntrack: "{{ 'conntrack' if ansible_facts.pkg_mgr == 'apt' else 'conntrack-tools' }}"
  containerd: "{{ kubejoin_containerd_package }}"
  ip: "{{ 'iproute' if ansible_facts.pkg_mgr is match('dnf|yum') else 'iproute2' }}"
  iptables: iptables

__kubejoin_architecture_of_machine:
  x86_64: amd64
  aarch64: arm64

__kubejoin_prepare_state: "{{ __kubejoin_prepare_inspection.stdout | from_json }}"
