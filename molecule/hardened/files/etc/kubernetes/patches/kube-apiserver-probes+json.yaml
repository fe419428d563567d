---
# The kubelet's probes carry no credential, so with anonymous access off they can only try the port.
- { op: remove, path: /spec/containers/0/startupProbe/httpGet }
- { op: remove, path: /spec/containers/0/livenessProbe/httpGet }
- { op: remove, path: /spec/containers/0/readinessProbe/httpGet }
- { op: add, path: /spec/containers/0/startupProbe/tcpSocket, value: { port: 6443 } }
- { op: add, path: /spec/containers/0/livenessProbe/tcpSocket, value: { port: 6443 } }
- { op: add, path: /spec/containers/0/readinessProbe/tcpSocket, value: { port: 6443 } }
