---
__kubejoin_default_version: 1.34.3
__kubejoin_installs: "{{ kubejoin_distribution == 'kubeadm' and kubejoin_prepare | bool }}"
__kubejoin_is_control_plane: "{{ kubejoin_control_plane_group in group_names }}"
__kubejoin_only_checks: false
