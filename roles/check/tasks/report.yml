---
- name: Put the report together
  kubejoin.cluster.kube_cluster_report:
    control_plane_group: "{{ kubejoin_control_plane_group }}"
    worker_group: "{{ kubejoin_worker_group }}"
    distribution: "{{ kubejoin_distribution }}"
    prefer: "{{ kubejoin_prefer if kubejoin_distribution == 'kubeadm' else 'load_balancer' }}"
    variables: true
    plan: "{{ omit if kubejoin_check_offline | bool else kubejoin_plan }}"
  register: kubejoin_check

- name: Write it as JSON
  ansible.builtin.copy:
    dest: "{{ kubejoin_check_json | expanduser | realpath }}"
    content: "{{ kubejoin_check.report | to_nice_json(sort_keys=false) }}\n"
    mode: "0644"
  when: kubejoin_check_json is truthy
  delegate_to: localhost
  become: false
  check_mode: false
  vars:
    ansible_become: false

# JSON shows line breaks only between the items of a list, and YAML keeps columns aligned only within one text.
- name: Report
  ansible.builtin.debug:
    msg: "{{ kubejoin_check.lines | join(__kubejoin_newline) if __kubejoin_format == 'yaml' else kubejoin_check.lines }}"
  vars:
    __kubejoin_newline: "\n"
    __kubejoin_format: "{{ lookup('ansible.builtin.config', 'result_format', plugin_type='callback', plugin_name='default') }}"

- name: Fail if a run would
  ansible.builtin.fail:
    msg: "{{ kubejoin_check.report.summary }}"
  when: not kubejoin_check.report.ok
