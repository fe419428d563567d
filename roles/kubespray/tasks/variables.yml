---
- name: Add to the operator's own values
  ansible.builtin.set_fact:
    kubejoin_discovery_address: "{{ __kubejoin_overrides.discovery_address }}"
    # Kubespray will set this fact too. Only an extra variable outranks either.
    kubeadm_discovery_address: ""
    __kubejoin_wanted: >-
      {%- set wanted = dict(__kubejoin_overrides.variables) -%}
      {%- set own = hostvars[inventory_hostname] -%}
      {%- for name, value in __kubejoin_overrides.defaults.items() if name not in own -%}
      {%- set _ = wanted.update({name: value}) -%}
      {%- endfor -%}
      {%- for name, items in __kubejoin_overrides.additions.items() -%}
      {%- set _ = wanted.update({name: [lookup('ansible.builtin.vars', name)] | flatten(1) + items}) -%}
      {%- endfor -%}
      {%- if __kubejoin_overrides.bind_addresses and ('http_proxy' in own or 'https_proxy' in own) -%}
      {%- set _ = wanted.update(additional_no_proxy=([additional_no_proxy] + __kubejoin_overrides.bind_addresses) | select | join(',')) -%}
      {%- endif -%}
      {{ wanted }}

- name: Set this host's variables
  ansible.builtin.set_fact:
    "{{ item.key }}": "{{ item.value }}" # noqa: var-naming[no-jinja]
  loop: "{{ __kubejoin_wanted | dict2items }}"
  loop_control:
    label: "{{ item.key }}"

- name: Set those of control planes that other hosts read
  ansible.builtin.set_fact:
    "{{ item.name }}": "{{ item.value }}" # noqa: var-naming[no-jinja]
  loop: "{{ __kubejoin_overrides.peer_variables }}"
  delegate_to: "{{ item.host }}"
  delegate_facts: true
  run_once: true

- name: Check that the variables will reach Kubespray
  ansible.builtin.fail:
    msg: >-
      Kubespray was not started.
      {{ __kubejoin_add_flag if kubeadm_discovery_address != kubejoin_discovery_address else '' }}
      {{ __kubejoin_move if __kubejoin_outranked else '' }}
  when: kubeadm_discovery_address != kubejoin_discovery_address or __kubejoin_outranked is truthy
  vars:
    __kubejoin_outranked: >-
      {% for name, value in __kubejoin_wanted.items() if lookup('ansible.builtin.vars', name) != value %}{{ name }} {% endfor %}
    __kubejoin_move: Move {{ __kubejoin_outranked | trim }} from the extra variables to the inventory.
    __kubejoin_add_flag: !unsafe "Add -e 'kubeadm_discovery_address={{kubejoin_discovery_address}}' to the command." # noqa: jinja[spacing]
