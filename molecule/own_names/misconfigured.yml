---
# Its API server cannot start.
kube_control_plane:
  hosts:
    cp4:
      ip: 198.51.100.14
      kubejoin_wait_timeout: 15
      kubejoin_kubeadm_overrides: >-
        {{ lab_kubeadm_overrides | combine({'ClusterConfiguration': {'apiServer': {'extraArgs': [flag]}}}, recursive=true) }}
      flag: { name: no-such-flag, value: "1" }
