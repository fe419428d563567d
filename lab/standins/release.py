"""The Kubernetes release whose programs a stand-in runs. `build` writes this file anew for each archive."""

KUBERNETES = "1.34.3"
