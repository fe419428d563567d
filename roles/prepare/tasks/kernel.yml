---
- name: Load the missing kernel modules
  ansible.builtin.command:
    argv: "{{ ['modprobe', '--all'] + __kubejoin_prepare_state.missing_modules }}"
  when: __kubejoin_prepare_state.missing_modules | length > 0
  changed_when: true

- name: Keep the modules and network settings across reboots
  ansible.builtin.copy:
    src: "{{ item.src }}"
    dest: "{{ item.dest }}"
    mode: "0644"
  loop:
    - { src: modules.conf, dest: /etc/modules-load.d/kubejoin.conf }
    - { src: sysctl.conf, dest: /etc/sysctl.d/99-kubejoin.conf }
  loop_control:
    label: "{{ item.dest }}"

- name: Apply the network settings
  ansible.builtin.command: sysctl -p /etc/sysctl.d/99-kubejoin.conf
  changed_when: true
