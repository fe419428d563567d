---
- name: Install the program
  when: __kubejoin_copies_program
  block:
    - name: Copy it from the controller
      ansible.builtin.include_role:
        name: kubejoin.cluster.prepare
        tasks_from: copy_binary
      vars:
        __kubejoin_binary: "{{ kubejoin_distribution }}"

    - name: Look for it again
      ansible.builtin.include_tasks: find_program.yml
