"""The roles' variables that steps read. What they mean is decided in Rust."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase

from .failure import Failure

# An inventory that was written for Kubespray may define these through variables that only Kubespray has.
UNSET_IF_UNDEFINED = """
    additional_no_proxy cni_version container_manager containerd_version cri_socket http_proxy https_proxy
    ip ip6 ipv4_stack ipv6_stack kube_apiserver_bind_address kube_controller_manager_bind_address
    kube_image_repo kube_network_node_prefix kube_network_node_prefix_ipv6 kube_scheduler_bind_address
    kube_version no_proxy preinstall_selinux_state runc_version
""".split()  # noqa: SIM905
OTHERS = """
    bin_dir cluster_name dns_domain github_url group_names kube_override_hostname kube_pods_subnet
    kube_pods_subnet_ipv6 kube_service_addresses kube_service_addresses_ipv6 kubeadm_init_phases_skip
    kubeadm_patches_dir kubejoin_binaries_dir kubejoin_binary_checksums kubejoin_containerd_cri_options
    kubejoin_containerd_package kubejoin_data_dir kubejoin_distribution_config kubejoin_ipv6_forwarding
    kubejoin_kubeadm_overrides kubejoin_network_manifest kubejoin_prefer kubejoin_prepare
    kubejoin_probe_timeout kubejoin_release_url kubejoin_swap kubejoin_wait_timeout kubejoin_worker_group
    supplementary_addresses_in_ssl_keys
""".split()  # noqa: SIM905


def of(
    action: ActionBase, task_vars: Mapping[str, Any], names: Iterable[str] = (*UNSET_IF_UNDEFINED, *OTHERS)
) -> dict[str, Any]:
    """Return the values that the task's own host has, wherever the task is delegated to."""
    values = {}
    for name in filter(task_vars.__contains__, names):
        try:
            values[name] = action._templar.template(task_vars[name])
        except AnsibleError as error:
            if name not in UNSET_IF_UNDEFINED:
                raise Failure(
                    "invalid_argument", f"the variable `{name}` cannot be evaluated: {error}", "Correct it."
                ) from error
    return values
