"""Strict stand-ins for k0s, k3s and RKE2 that run the real etcd and Kubernetes programs.

They need Python and `openssl`, and look for the real programs in /opt/standin/<release>, then on PATH.
`STANDIN_ROOT` moves every fixed path under one folder.
"""
