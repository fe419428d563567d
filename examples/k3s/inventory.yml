---
# Three servers and two agents, in k3s-ansible's groups. No token and no server's address is needed.
k3s_cluster:
  children:
    server:
      hosts:
        cp1: { ip: 198.51.100.11 }
        cp2: { ip: 198.51.100.12 }
        cp3: { ip: 198.51.100.13 }
    agent:
      hosts:
        # In both groups, so this server also runs ordinary pods.
        cp3:
        w1: { ip: 198.51.100.21 }
        w2: { ip: 198.51.100.22 }
  vars:
    kubejoin_distribution: k3s
    kubejoin_control_plane_group: server
    kubejoin_worker_group: agent
    # Holds `k3s` and `k3s.sha256`. Leave it out if the hosts have the program.
    kubejoin_binaries_dir: "{{ inventory_dir }}/bin"
