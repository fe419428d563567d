---
kube_control_plane:
  hosts:
    cp4: { ip: 198.51.100.14, kubejoin_kubeconfig: "", kubeadm_init_phases_skip: [no-such-phase] }
