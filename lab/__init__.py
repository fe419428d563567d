"""Real Kubernetes nodes in Linux namespaces, for tests and the demo. See docs/lab.md."""
