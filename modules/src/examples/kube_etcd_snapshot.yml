- name: Save a snapshot on one control plane
  kubejoin.cluster.kube_etcd_snapshot:
    dest: /var/backups/etcd.db
  run_once: true
