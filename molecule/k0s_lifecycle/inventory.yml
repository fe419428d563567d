---
all:
  vars:
    kubejoin_distribution: k0s
    # The real k0s comes in one release.
    lab_older_release: "{{ '' if lookup('ansible.builtin.env', 'LAB_K0S') else '1.33.4' }}"
    kubejoin_binaries_dir: "{{ inventory_dir }}/../../.build/standins/{{ lab_older_release }}"
    kubejoin_kubeconfig: ""
    kubejoin_probe_timeout: 4

kube_control_plane:
  hosts:
    cp1: { ip: 198.51.100.11 }
    cp2:
      ip: 198.51.100.12
      node_labels: { rack: 2 }
      node_taints: [edge=yes:NoSchedule]
    cp3: { ip: 198.51.100.13 }

# cp3 runs no worker.
kube_node:
  hosts:
    cp1:
    cp2:
    w1:
      ip: 198.51.100.21
      node_labels:
        node-role.kubernetes.io/worker: ""
        rack: 7
      node_taints: [spot=true:PreferNoSchedule]
