---
# No host has an `ip`, and no Node bears its inventory name.
all:
  vars:
    kube_override_hostname: "node-{{ inventory_hostname }}.example.com"

kube_control_plane:
  hosts:
    # Only the founder names a release. The others follow.
    cp1: { kube_version: 1.31.4 }
    cp2:
    cp3:
