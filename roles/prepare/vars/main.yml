---
__kubejoin_prepare_folder: "{{ kubejoin_binaries_dir | expanduser | realpath if kubejoin_binaries_dir else '' }}"
__kubejoin_prepare_offered: >-
  {{ query('ansible.builtin.fileglob', __kubejoin_prepare_folder ~ '/*') if kubejoin_binaries_dir else [] }}
__kubejoin_prepare_checksum_files: "{{ __kubejoin_prepare_offered | select('search', '[.]sha256(sum)?$') | list }}"

# Passwords reach commands through this file. `environment` would put them on a command line.
__kubejoin_prepare_environment_file: /run/kubejoin-prepare.env
__kubejoin_prepare_staging: /var/cache/kubejoin-prepare
