---
# The file comes first: a run that stops in between still finds swap on, and finishes.
- name: Keep swap off after a reboot
  ansible.builtin.replace:
    path: /etc/fstab
    regexp: '^([ \t]*[^#\s]+[ \t]+\S+[ \t]+swap\b.*)$'
    replace: '# \1'
    backup: true

- name: Turn swap off now
  ansible.builtin.command: swapoff --all
  changed_when: true
