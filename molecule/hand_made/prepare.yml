---
- name: Make a cluster as a tutorial does, with packaged programs and no controlPlaneEndpoint
  hosts: cp1, w1
  gather_facts: false
  become: true
  vars:
    kubeadm_api: { apiVersion: kubeadm.k8s.io/v1beta4 }
    documents:
      - "{{ kubeadm_api | combine({'kind': 'InitConfiguration', 'localAPIEndpoint': {'advertiseAddress': ip}}) }}"
      - "{{ kubeadm_api | combine(cluster, lab_kubeadm_overrides.ClusterConfiguration) }}"
      - "{{ kubelet | combine(lab_kubeadm_overrides.KubeletConfiguration) }}"
      - "{{ kube_proxy | combine(lab_kubeadm_overrides.KubeProxyConfiguration) }}"
    cluster:
      kind: ClusterConfiguration
      kubernetesVersion: v1.34.3
      imageRepository: "{{ kube_image_repo }}"
      networking: { podSubnet: "{{ kube_pods_subnet }}", serviceSubnet: "{{ kube_service_addresses }}" }
    kubelet: { apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration }
    kube_proxy: { apiVersion: kubeproxy.config.k8s.io/v1alpha1, kind: KubeProxyConfiguration }
  tasks:
    - name: Install the programs from a package
      ansible.builtin.script: package.sh
      changed_when: true

    - name: Run kubeadm init, and have it print the join command
      ansible.builtin.shell:
        cmd: >-
          cat >/root/kubeadm.yaml && kubeadm init --config /root/kubeadm.yaml --skip-phases addon/coredns >&2 &&
          kubeadm token create --print-join-command --ttl 5m
        stdin: "{{ documents | map('to_json') | join('\n---\n') }}"
      register: created
      run_once: true # noqa: run-once[task]
      changed_when: true

    - name: Run kubeadm join
      ansible.builtin.command: "{{ created.stdout }}"
      when: inventory_hostname == 'w1'
      changed_when: true
