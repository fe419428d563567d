---
# k3s-ansible's groups. cp1 and w1 are a cluster already, and nothing here holds its token or names a server.
all:
  vars:
    kubejoin_distribution: k3s
    kubejoin_binaries_dir: "{{ inventory_dir }}/../../.build/standins"
    kubejoin_control_plane_group: server
    kubejoin_worker_group: agent
    kubejoin_probe_timeout: 5

k3s_cluster:
  children:
    server:
    agent:

server:
  hosts:
    cp1: { ip: 198.51.100.11 }
    cp2: { ip: 198.51.100.12 }
    cp3: { ip: 198.51.100.13 }

agent:
  hosts:
    w1: { ip: 198.51.100.21 }
    w2: { ip: 198.51.100.22 }
