---
- name: Say what the host lacks
  ansible.builtin.debug:
    msg: "{{ 'Would set' if ansible_check_mode else 'Setting' }} up {{ kubejoin_host_plan.needs | join(', ') }}."
  changed_when: ansible_check_mode

- name: Install packages and programs
  ansible.builtin.include_tasks: install.yml
  when: not ansible_check_mode and (kubejoin_host_plan.packages + kubejoin_host_plan.downloads) is truthy

- name: Keep the swap of /etc/fstab off after a reboot
  ansible.builtin.replace:
    path: /etc/fstab
    regexp: '^([ \t]*[^#\s]+[ \t]+\S+[ \t]+swap\b.*)$'
    replace: '# \1'
    backup: true
  when: kubejoin_host_plan.edits_fstab
  # The lines around it may hold the password of a share.
  diff: false

# A loop over `file` would start Python once for each.
- name: Create the folders for settings
  ansible.builtin.command:
    argv: "{{ ['sh', '-c', 'umask 022 && mkdir -pv \"$@\"', 'sh'] + kubejoin_host_plan.folders }}"
    expand_argument_vars: false
  register: __kubejoin_prepare_folders
  changed_when: __kubejoin_prepare_folders.stdout is truthy
  when: kubejoin_host_plan.folders is truthy

- name: Write settings and units
  ansible.builtin.copy:
    content: "{{ item.content }}"
    dest: "{{ item.path }}"
    validate: "{{ item.validate | default(omit, true) }}"
    mode: "{{ '0600' if item.has_login else '0644' }}"
    backup: true
  no_log: "{{ item.has_login | default(false) }}"
  diff: "{{ ansible_diff_mode and not item.has_login | default(false) }}"
  loop: "{{ kubejoin_host_plan.files }}"
  loop_control:
    label: "{{ item.path }}"

- name: Give the runtime its proxy
  ansible.builtin.copy:
    content: "{{ kubejoin_host_plan.runtime_environment }}"
    dest: "{{ kubejoin_host_plan.runtime_environment_file }}"
    mode: "0600"
  when: kubejoin_host_plan.runtime_environment_file is truthy
  no_log: true
  diff: false

# Not systemd_service, which returns a unit's environment, with any proxy password.
- name: Apply the settings and start the services
  ansible.builtin.command:
    argv: [sh, -exc, "{{ kubejoin_host_plan.commands | map('map', 'quote') | map('join', ' ') | join('; ') }}"]
    expand_argument_vars: false
  when: kubejoin_host_plan.commands is truthy
  changed_when: true
