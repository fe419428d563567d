---
- name: Check this host's name and address before anything is installed
  ansible.builtin.import_tasks: configure.yml
  vars:
    __kubejoin_operation: check

# The survey looked where the host's unit and configuration point.
- name: Refuse a data folder that holds a node
  kubejoin.cluster.kube_node_info:
    distribution: "{{ kubejoin_distribution }}"
    data_dir: "{{ __kubejoin_node.data_dir }}"
    timeout: "{{ kubejoin_probe_timeout }}"
  register: __kubejoin_folder
  when: __kubejoin_action in ['init', 'join'] and __kubejoin_node.data_dir != kubejoin_node_info.data_dir
  failed_when: __kubejoin_folder.state | default('') != 'absent'

- name: Look for the program
  ansible.builtin.import_tasks: find_program.yml

- name: Refuse a host that lacks it
  ansible.builtin.fail:
    msg: >-
      {{ kubejoin_distribution }} is neither in {{ bin_dir }} nor on the usual PATH. Install it without starting it,
      or set kubejoin_binaries_dir to a folder on the controller that holds it.
  when: __kubejoin_program.rc != 0 and not __kubejoin_copies_program
