---
# A host that fails these checks is still blank, and needs no consent to try again.
- name: Run kubeadm's preflight checks, then note that a join is under way
  ansible.builtin.shell:
    cmd: kubeadm join phase preflight --config {{ __kubejoin_join_config }} && echo join >{{ __kubejoin_unfinished_mark }}
  changed_when: true

- name: Lay out a control plane, and correct what it inherits before it starts
  when: __kubejoin_role == 'control_plane'
  block:
    - name: Write its certificates, kubeconfigs and manifests
      ansible.builtin.command:
        argv: [kubeadm, join, phase, control-plane-prepare, all, --config, "{{ __kubejoin_join_config }}"]
      changed_when: true

    - name: Name in etcd's peer certificate every address that this host dials its peers from
      ansible.builtin.shell:
        cmd: >-
          rm /etc/kubernetes/pki/etcd/peer.crt /etc/kubernetes/pki/etcd/peer.key &&
          kubeadm init phase certs etcd-peer --config {{ __kubejoin_node.etcd_peer_config | quote }}
        removes: /etc/kubernetes/pki/etcd/peer.crt
      when: __kubejoin_node.etcd_peer_config is truthy

    - name: Keep kubeadm off an endpoint that is dead
      kubejoin.cluster.kubeconfig_server:
        path: /etc/kubernetes/admin.conf
        servers: "{{ kubejoin_discovery.url }}"
        timeout: "{{ kubejoin_probe_timeout }}"

    - name: Drop bind and advertise addresses that are another host's
      ansible.builtin.import_tasks: mend_manifests.yml

- name: Join the cluster
  ansible.builtin.command:
    argv: [kubeadm, join, --config, "{{ __kubejoin_join_config }}", "--skip-phases=preflight,control-plane-prepare"]
  changed_when: true
