---
- name: Stop the pods, which outlive the service, with the script that the installer leaves
  ansible.builtin.command:
    argv: ["{{ __kubejoin_program.stdout }}-killall.sh"]
    removes: "{{ __kubejoin_program.stdout }}-killall.sh"

# Images, manifests, volumes and etcd's snapshots stay.
- name: Remove the host's identity and its copy of the cluster's data
  ansible.builtin.shell:
    cmd: >-
      rm -rf agent/*.crt agent/*.key agent/*.kubeconfig agent/etc/*-load-balancer.json agent/pod-manifests
      server/cred server/tls server/token server/*-token server/db/etcd server/db/state.db* kubejoin
    chdir: "{{ kubejoin_node_info.data_dir }}"
  changed_when: true
