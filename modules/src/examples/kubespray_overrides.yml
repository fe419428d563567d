- name: Work out what Kubespray needs on this host
  kubejoin.cluster.kubespray_overrides:
    etcd_hosts: "{{ groups.etcd }}"
  register: overrides
