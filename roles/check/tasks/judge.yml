---
- name: Turn a refusal into a finding
  ignore_unreachable: true
  vars:
    __kubejoin_first_plan: "{{ kubejoin_plan }}"
  block:
    - name: Make the checks that come before a run's first change
      ansible.builtin.import_role:
        name: kubejoin.cluster.cluster
        tasks_from: judge.yml

    - name: Note the closed ports
      ansible.builtin.set_fact:
        kubejoin_ports: ["{{ __kubejoin_ports_out }}", "{{ __kubejoin_ports_in }}"]
      when: __kubejoin_ports_in is defined
  rescue:
    - name: Note the refusal
      ansible.builtin.set_fact:
        kubejoin_refusal: "{{ ansible_failed_result }}"
