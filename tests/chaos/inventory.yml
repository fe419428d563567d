---
all:
  vars:
    loadbalancer_apiserver: { address: 198.51.100.100, port: 6443 }
    kubejoin_kubeconfig: ""
    # Waits that a fault makes hopeless end in under a minute, where the defaults take four.
    kubejoin_probe_timeout: 5
    kubejoin_wait_timeout: 50
    kubejoin_kubeadm_overrides: "{{ lab_kubeadm_overrides | combine(short_timeouts) }}"
    short_timeouts:
      InitConfiguration: &timeouts
        timeouts:
          controlPlaneComponentHealthCheck: 50s
          discovery: 20s
          etcdAPICall: 50s
          kubeletHealthCheck: 30s
          kubernetesAPICall: 20s
          tlsBootstrap: 50s
      JoinConfiguration: *timeouts

kube_control_plane:
  hosts:
    cp1: { ip: 198.51.100.11 }
    cp2: { ip: 198.51.100.12 }

kube_node:
  hosts:
    w1: { ip: 198.51.100.21 }
