"""Tasks that several tests run."""

from tests.collection.controller import task

SECRET = "s3cr3tb00tstrap1"
PIN = "sha256:" + "ab" * 32
JOIN_COMMAND = (
    f"kubeadm join 198.51.100.100:6443 --token abcdef.{SECRET} --discovery-token-ca-cert-hash {PIN}"
)
# The command is an inventory variable, since Ansible quotes the playbook's lines in its errors.
REWRITE = {"token": "{{ join_command }}", "servers": "198.51.100.12", "mode": "always"}


def write_patches(name, folder, **keywords):
    """Return a task that leaves files, whose owner and place show where it ran and as whom."""
    options = {"kube_apiserver_bind_address": "198.51.100.11", "kubernetes_version": "1.34.3"}
    return task(name, "kube_bind_address", {**options, "patches_dir": folder}, **keywords)
