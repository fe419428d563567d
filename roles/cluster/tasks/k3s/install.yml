---
- name: Look for a unit that came with RKE2
  ansible.builtin.systemd_service:
    name: "{{ __kubejoin_node.service }}"
  register: __kubejoin_unit
  when: kubejoin_distribution == 'rke2'
  no_log: true # The result holds the unit's command line and environment, and with them the token.

# One that k3s's installer wrote is replaced, since its command line would outrank the configuration.
- name: Write the unit
  ansible.builtin.template:
    src: k3s.service.j2
    dest: /etc/systemd/system/{{ __kubejoin_node.service }}.service
    mode: "0644"
    backup: true
  diff: false
  when: kubejoin_distribution == 'k3s' or __kubejoin_unit.status.LoadState == 'not-found'
