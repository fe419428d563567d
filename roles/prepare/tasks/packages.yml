---
- name: Find the package manager
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", pkg_mgr]
  when: ansible_facts.pkg_mgr is undefined

# A fresh image has no package lists, and check mode may not fetch them.
- name: Refresh apt's package lists
  ansible.builtin.apt:
    update_cache: true
  when: ansible_facts.pkg_mgr == 'apt' and not ansible_check_mode

- name: Install the missing packages
  vars:
    __kubejoin_packages: >-
      {{ __kubejoin_prepare_state.missing_commands | map('extract', __kubejoin_package_of_command) | list }}
  block:
    - name: Install them
      ansible.builtin.package:
        name: "{{ __kubejoin_packages }}"
      when: not ansible_check_mode

    - name: Name the packages that a real run installs
      ansible.builtin.debug:
        msg: "Would install {{ __kubejoin_packages | join(', ') }}."
      when: ansible_check_mode
      changed_when: true
