- name: Review the inventory
  kubejoin.cluster.kube_cluster_report:
  register: review
  run_once: true

- name: Stop on a layout that cannot work
  ansible.builtin.assert:
    that: review.report.ok
    fail_msg: "{{ review.lines }}"
  run_once: true
