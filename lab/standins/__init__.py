"""Strict stand-ins for k0s, k3s and RKE2 that run the real etcd and Kubernetes programs.

They need Python and `openssl`, and look for the real programs on PATH and in /opt/standin/bin.
`STANDIN_ROOT` moves every fixed path under one folder.
"""
