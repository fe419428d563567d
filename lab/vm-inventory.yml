---
# As much of a cluster as an emulated processor can carry, and the patience that it needs.
all:
  vars:
    ansible_timeout: 120
    kubejoin_probe_timeout: 60
    kubejoin_wait_timeout: 1200
    kubejoin_kubeadm_overrides: "{{ lab_kubeadm_overrides | combine(lab_patience, recursive=true, list_merge='append') }}"
    lab_patience:
      InitConfiguration: &timeouts
        timeouts:
          controlPlaneComponentHealthCheck: 20m
          kubeletHealthCheck: 20m
          kubernetesAPICall: 10m
      JoinConfiguration: *timeouts
      ClusterConfiguration:
        # Far cheaper than RSA, to make and at every handshake.
        encryptionAlgorithm: ECDSA-P256
        # Either would end itself over a lease that it renewed too late.
        controllerManager: &no_election
          extraArgs:
            - { name: leader-elect, value: "false" }
        scheduler: *no_election

kube_control_plane:
  hosts:
    cp1: { ip: 198.51.100.11 }

kube_node:
  hosts:
    w1: { ip: 198.51.100.21 }
