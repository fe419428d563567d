"""The roles' variables that steps read. What they mean is decided in Rust."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ansible.errors import AnsibleError, AnsibleUndefinedVariable
from ansible.plugins.action import ActionBase

from .failure import Failure

# Those of a member. The others may rest on facts that only a new host is asked for.
OF_ANY_HOST = """
    cri_socket kubejoin_drain_force kubejoin_drain_timeout
    docker_image_repo haproxy_image_repo haproxy_image_tag nginx_image_repo nginx_image_tag
    kube_apiserver_bind_address kube_controller_manager_bind_address kube_scheduler_bind_address
    kubeadm_patches_dir kubejoin_network_manifest kubejoin_prefer kubejoin_probe_timeout kubejoin_wait_timeout
""".split()  # noqa: SIM905
OF_NEW_HOSTS = """
    additional_no_proxy bin_dir cluster_name cni_version container_manager containerd_version
    dns_domain github_url group_names http_proxy https_proxy ip ip6 ipv4_stack ipv6_stack kube_image_repo
    kube_network_node_prefix kube_network_node_prefix_ipv6 kube_override_hostname kube_pods_subnet
    kube_pods_subnet_ipv6 kube_service_addresses kube_service_addresses_ipv6 kube_version
    kubeadm_init_phases_skip kubejoin_binaries_dir kubejoin_binary_checksums kubejoin_containerd_cri_options
    kubejoin_containerd_package kubejoin_data_dir kubejoin_distribution_config kubejoin_ipv6_forwarding
    kubejoin_kubeadm_overrides kubejoin_prepare kubejoin_release_url kubejoin_swap kubejoin_worker_group
    no_proxy node_labels node_taints preinstall_selinux_state runc_version
    supplementary_addresses_in_ssl_keys
""".split()  # noqa: SIM905
# These have a default, which must not take the place of a mistyped value. The others may come from an
# inventory for Kubespray, and rest on variables that only Kubespray has.
NEVER_UNDEFINED = ("kubejoin_", "github_url", "kube_override_hostname", "bin_dir")


def of(
    action: ActionBase, task_vars: Mapping[str, Any], names: Iterable[str], **defaults: object
) -> dict[str, Any]:
    """Return the values that the task's own host has. They may use `defaults`."""
    templar = action._templar.copy_with_new_env(available_variables={**defaults, **task_vars})
    values = {}
    for name in filter(task_vars.__contains__, names):
        try:
            values[name] = templar.template(task_vars[name])
        except AnsibleError as error:
            is_unset = isinstance(error, AnsibleUndefinedVariable) and not name.startswith(NEVER_UNDEFINED)
            if not is_unset and type(error).__name__ != "AnsibleValueOmittedError":
                raise Failure(
                    "invalid_argument", f"the variable `{name}` cannot be evaluated: {error}", "Correct it."
                ) from error
    return dict(_without_omitted(values))


def defaulted(action: ActionBase, task_vars: Mapping[str, Any]) -> list[str]:
    """Return the names of the variables that only these roles' defaults set."""
    task, inventory = action._task, task_vars["hostvars"][task_vars["inventory_hostname"]]._vars
    ours = [role for role in task.get_play().get_roles() if role.get_name().startswith("kubejoin.cluster.")]
    roles = filter(None, [task._role, *ours])
    # An equal value from another place is another object.
    return sorted(
        {
            str(name)
            for role in roles
            for name, value in role.get_default_vars().items()
            if task_vars.get(name) is value and name not in inventory
        }
    )


def _without_omitted(value: Any) -> Any:  # noqa: ANN401 - any variable
    """Before ansible-core 2.19, `omit` is a text that only a task's arguments are cleared of."""
    if isinstance(value, Mapping):
        kept = (
            (key, item) for key, item in value.items() if not str(item).startswith("__omit_place_holder__")
        )
        return {key: _without_omitted(item) for key, item in kept}
    return [_without_omitted(item) for item in value] if isinstance(value, list) else value
