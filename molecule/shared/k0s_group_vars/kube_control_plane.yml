---
# What the real k0s needs in the lab; docs/lab.md gives the reasons. A scenario links this folder as its group_vars.
kubejoin_distribution_config: "{{ lab_k0s_config }}"
lab_k0s_config:
  flags:
    - --disable-components=konnectivity-server,coredns,metrics-server,network-provider,kube-proxy,update-prober
  spec:
    telemetry: { enabled: false }
    images:
      pause: { image: registry.invalid/k8s/pause, version: "3.10" }
    network: { provider: custom }
    controllerManager:
      extraArgs: { allocate-node-cidrs: "false" }
    workerProfiles:
      - name: default
        values:
          imageGCHighThresholdPercent: 100
          evictionHard:
            nodefs.available: 0%
            nodefs.inodesFree: 0%
            imagefs.available: 0%
            imagefs.inodesFree: 0%
