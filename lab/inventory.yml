---
# Add this to any inventory whose hosts are nodes of the lab: -i lab/inventory.yml -i hosts.yml
all:
  vars:
    ansible_ssh_executable: /run/kubejoin-lab/ssh
    ansible_ssh_args: -o ControlMaster=auto -o ControlPersist=30m
    # scp and sftp would start outside the switch's network namespace.
    ansible_ssh_transfer_method: piped
    ansible_ssh_pipelining: true
    ansible_python_interpreter: /usr/bin/python3

    kube_image_repo: registry.invalid/k8s
    haproxy_image_repo: registry.invalid/k8s/haproxy
    haproxy_image_tag: lab
    nginx_image_repo: registry.invalid/k8s/nginx
    nginx_image_tag: lab
    kubejoin_release_url: http://198.51.100.10/release
    github_url: http://198.51.100.10/github
    # What `lb` serves there depends on the day on which the cache was filled.
    lab_versions: "{{ lookup('ansible.builtin.file', '/run/kubejoin-lab/versions.json') | from_json }}"
    containerd_version: "{{ lab_versions.containerd }}"
    runc_version: "{{ lab_versions.runc[lab_debian | default(12) | string] }}"
    cni_version: "{{ lab_versions.cni }}"
    kubejoin_containerd_cri_options:
      # Root may lack CAP_SYS_RESOURCE, without which no OOM score can be lowered.
      restrict_oom_score_adj: true

    # docs/lab.md gives the reason for each.
    kube_pods_subnet: 203.0.113.0/25
    kube_service_addresses: 203.0.113.128/25
    kubeadm_init_phases_skip: [addon/coredns]
    kubejoin_kubeadm_overrides: "{{ lab_kubeadm_overrides }}"
    lab_kubeadm_overrides:
      ClusterConfiguration:
        etcd:
          local: { imageTag: 3.5.16-0 }
        controllerManager:
          extraArgs:
            - { name: allocate-node-cidrs, value: "false" }
      KubeletConfiguration:
        imageGCHighThresholdPercent: 100
        evictionHard:
          nodefs.available: 0%
          nodefs.inodesFree: 0%
          imagefs.available: 0%
          imagefs.inodesFree: 0%
      KubeProxyConfiguration:
        mode: nftables
        conntrack: { maxPerCore: 0 }
