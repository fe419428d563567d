- name: Choose the address from a Kubespray inventory
  kubejoin.cluster.kube_discovery_address:
  register: discovery

- name: Take the first address that is ready, as seen from the joining host
  kubejoin.cluster.kube_discovery_address:
    control_planes: [198.51.100.11, 198.51.100.12]
    loadbalancer_apiserver: {address: 198.51.100.100, port: 6443}
    probe: true
  register: discovery
