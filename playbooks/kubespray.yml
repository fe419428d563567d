---
# Run it from a checkout of Kubespray, with -e 'kubeadm_discovery_address={{kubejoin_discovery_address}}'.
- name: Correct the addresses that Kubespray will use
  # Only groups that exist, since Ansible warns of the others.
  hosts: >-
    {{ ['kube_control_plane', 'kube_node', 'calico_rr', 'kube-master', 'kube-node', 'calico-rr']
       | select('in', groups) | list or 'kube_control_plane' }}
  gather_facts: false
  strategy: ansible.builtin.linear
  any_errors_fatal: true
  tags: always
  roles:
    - kubejoin.cluster.kubespray

- name: Run Kubespray
  ansible.builtin.import_playbook: >-
    {{ kubejoin_kubespray_dir | default(ansible_config_file | default('', true) | dirname) | realpath
    }}/playbooks/{{ kubejoin_kubespray_playbook | default('cluster.yml') }}

- name: Keep kube-proxy on the local proxy
  hosts: kube_control_plane[0]
  gather_facts: false
  tags: kubeadm
  tasks:
    - name: Have Kubespray repoint it
      ansible.builtin.import_role:
        name: kubejoin.cluster.kubespray
        tasks_from: kube_proxy
      when: __kubejoin_overrides.repoint_kube_proxy
