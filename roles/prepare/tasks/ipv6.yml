---
- name: Keep IPv6 forwarding across reboots
  ansible.builtin.copy:
    src: sysctl-ipv6.conf
    dest: /etc/sysctl.d/99-kubejoin-ipv6.conf
    mode: "0644"

- name: Apply it
  ansible.builtin.command: sysctl -p /etc/sysctl.d/99-kubejoin-ipv6.conf
  changed_when: true
