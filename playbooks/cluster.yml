---
- name: Bring a cluster in line with the inventory
  # Only groups that exist, since Ansible warns of the others. Inventory variables show here only through a host.
  hosts: >-
    {{ [kubejoin_control_plane_group | default(hostvars[groups.all[0]].kubejoin_control_plane_group) | default('kube_control_plane'),
        kubejoin_worker_group | default(hostvars[groups.all[0]].kubejoin_worker_group) | default('kube_node'),
        'kube-master', 'kube-node'] | select('in', groups) | list or 'kube_control_plane' }}
  become: true
  gather_facts: false
  strategy: ansible.builtin.linear
  roles:
    - kubejoin.cluster.cluster
