---
# Two blank hosts that reach every download through a proxy alone.
all:
  vars:
    lab_debian: 13
    lab_bare: true
    loadbalancer_apiserver_localhost: true
    lab_files: "{{ inventory_dir }}/files"
    http_proxy: http://lab:proxy-secret@198.51.100.10:3128
    https_proxy: "{{ http_proxy }}"
    kubejoin_release_url: http://downloads.invalid/release
    github_url: http://downloads.invalid/github

kube_control_plane:
  hosts:
    cp1: { ip: 198.51.100.11 }

kube_node:
  hosts:
    w1: { ip: 198.51.100.21 }
