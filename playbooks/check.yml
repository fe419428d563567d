---
- name: Say what a run would do, and change nothing
  # Only groups that have hosts, since Ansible warns of the others. Inventory variables do not show here, so
  # k3s-ansible's two groups come in through their parent. With none, the role fails on localhost and says why.
  hosts: >-
    {{ [kubejoin_control_plane_group | default('kube_control_plane'), kubejoin_worker_group | default('kube_node'),
        'kube-master', 'kube-node'] | select('in', groups | dict2items | selectattr('value') | map(attribute='key') | list) | list
       or ('k3s_cluster' if groups.get('k3s_cluster') else 'localhost') }}
  become: true
  gather_facts: false
  strategy: ansible.builtin.linear
  # The role's variables are those of the whole run. Its survey says for itself that it is for each host.
  run_once: true
  # Offline there is nothing to do for each host, and no need for a process and a line that say so.
  pre_tasks:
    - name: Offline, run the role on one host
      ansible.builtin.include_role:
        name: kubejoin.cluster.check
      when: kubejoin_check_offline | default(false) | bool

    - name: Offline, end here
      ansible.builtin.meta: end_play
      when: kubejoin_check_offline | default(false) | bool
  roles:
    - kubejoin.cluster.check
