---
- name: Show the address that each host would join through, and dial nothing
  hosts: kube_control_plane:kube_node
  gather_facts: false
  tasks:
    - name: Choose the address
      kubejoin.cluster.kube_discovery_address:
      register: discovery

    - name: Explain it
      ansible.builtin.debug:
        msg: "{{ discovery.explanation }}"
