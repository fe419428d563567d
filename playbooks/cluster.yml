---
- name: Bring a cluster in line with the inventory
  # Only groups that exist, since Ansible warns of the others.
  hosts: >-
    {{ [kubejoin_control_plane_group | default('kube_control_plane'), kubejoin_worker_group | default('kube_node'),
        'kube-master', 'kube-node'] | select('in', groups) | list or 'kube_control_plane' }}
  become: true
  gather_facts: false
  strategy: ansible.builtin.linear
  roles:
    - kubejoin.cluster.cluster
