---
# Every host enters every wave, so that one is left to revoke the credentials if a joiner is cut off.
- name: Hold a control plane back after another has failed
  ansible.builtin.fail:
    msg: Not joined, because {{ __kubejoin_failed | join(", ") }} failed and etcd is not grown after a failure.
  when: inventory_hostname in __kubejoin_wave and __kubejoin_role == 'control_plane' and __kubejoin_failed is truthy
  vars:
    __kubejoin_failed: >-
      {{ __kubejoin_first_plan.join_waves | flatten | select('in', __kubejoin_control_planes)
         | reject('in', ansible_play_hosts) | list }}

- name: Join with credentials that, where they can be revoked, last for this wave alone
  module_defaults:
    kubejoin.cluster.join_credentials:
      distribution: "{{ kubejoin_distribution }}"
  environment:
    PATH: "{{ __kubejoin_path }}"
  block:
    - name: Obtain the credentials for {{ __kubejoin_wave | join(', ') | truncate(60) }}
      kubejoin.cluster.join_credentials:
        role: "{{ __kubejoin_first_plan.hosts[__kubejoin_wave | first].role }}"
        ttl: 30m
      when: __kubejoin_wave | intersect(ansible_play_hosts) is truthy
      register: __kubejoin_credentials
      delegate_to: "{{ __kubejoin_leader }}"
      run_once: true

    - name: Join
      ansible.builtin.include_tasks: "{{ __kubejoin_steps }}/join.yml"
      when: inventory_hostname in __kubejoin_wave
  always:
    - name: Revoke the credentials
      kubejoin.cluster.join_credentials:
        state: absent
        token: "{{ __kubejoin_credentials.token_id }}"
      when: __kubejoin_credentials.token_id is defined
      delegate_to: "{{ __kubejoin_leader }}"
      run_once: true
