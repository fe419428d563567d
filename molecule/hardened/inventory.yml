---
all:
  vars:
    lab_files: "{{ inventory_dir }}/files"
    kubejoin_kubeadm_overrides: "{{ lab_kubeadm_overrides | combine(anonymous_access_off, recursive=true) }}"
    anonymous_access_off:
      ClusterConfiguration:
        apiServer:
          extraArgs:
            - { name: anonymous-auth, value: "false" }

kube_control_plane:
  hosts:
    cp1: { ip: 198.51.100.11 }
    cp2: { ip: 198.51.100.12 }
