---
# Only this is bounded. A slow member that was cut off in the survey itself would hide a second cluster.
- name: Try once to reach {{ __kubejoin_peer }}
  ansible.builtin.raw: "true"
  delegate_to: "{{ __kubejoin_peer }}"
  vars:
    # ssh keeps the first value of an option, and Ansible puts these first.
    ansible_ssh_args: >-
      -o ConnectionAttempts=1 -o ConnectTimeout=15
      {{ hostvars[__kubejoin_peer].ansible_ssh_args | default(hostvars[inventory_hostname].__kubejoin_ssh_args) }}
    ansible_ssh_retries: 0
  # For what those miss, such as a shared connection to a host that has died since.
  timeout: 20
  become: false
  check_mode: false
  changed_when: false
  ignore_errors: true
  ignore_unreachable: true
  register: __kubejoin_reached
  run_once: true

- name: Note the silence of {{ __kubejoin_peer }}
  ansible.builtin.set_fact:
    __kubejoin_silent: "{{ __kubejoin_silent + [__kubejoin_peer] }}"
  when: __kubejoin_reached is unreachable or __kubejoin_reached.rc is undefined
  run_once: true
