---
namespace: kubejoin
name: cluster
version: 0.1.0
description: Join nodes to Kubernetes clusters through a control plane that is up, and never touch a working node.
authors: [The kubejoin maintainers]
license: [Apache-2.0]
readme: README.md
repository: https://example.com/kubejoin
tags: [infrastructure, kubernetes, kubeadm, kubespray]
build_ignore:
  - ".*"
  - "*/__pycache__"
  - "*/artifacts"
  - Makefile
  - ansible.cfg
  - benchmarks
  - clippy.toml
  - deny.toml
  - dist
  - fuzz
  - lab
  - make
  - molecule
  - pyproject.toml
  - requirements-dev.txt
  - rustfmt.toml
  - scripts
  - target
  - tests
