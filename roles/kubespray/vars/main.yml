---
__kubejoin_control_planes: "{{ (groups['kube_control_plane'] | default([]) + groups['kube-master'] | default([])) | unique }}"
__kubejoin_is_control_plane: "{{ inventory_hostname in __kubejoin_control_planes }}"
__kubejoin_removes: "{{ kubejoin_kubespray_playbook == 'remove_node.yml' }}"
