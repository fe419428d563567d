"""Fills the options that bear inventory variables' names. What they mean is decided in Rust."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from functools import lru_cache
from itertools import chain
from typing import Any

from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import BOOLEANS_FALSE, boolean

from . import journal
from .failure import Failure

CLUSTER_VARIABLES = (
    "apiserver_loadbalancer_domain_name",
    "first_kube_control_plane",
    "first_kube_control_plane_address",
    "ipv4_stack",
    "ipv6_stack",
    "kube_apiserver_bind_address",
    "kube_apiserver_endpoint",
    "kube_apiserver_port",
    "kubeadm_config_api_fqdn",
    "loadbalancer_apiserver",
    "loadbalancer_apiserver_localhost",
)
HOST_VARIABLES = ("kube_apiserver_bind_address", "kube_apiserver_port")
FOUNDING_VARIABLES = (
    "cluster_name",
    "dns_domain",
    "kube_pods_subnet",
    "kube_service_addresses",
    "kube_image_repo",
)
NODE_NAME = "kube_override_hostname"
DEFAULT_ROUTE_FACTS = ("default_ipv4", "default_ipv6")
REPORTED_RESULTS = ("discovery", "preflight", "vacancy", "refusal", "ports")
USUAL_GROUPS = {
    "control_plane_group": ("kube_control_plane", "kube-master"),
    "worker_group": ("kube_node", "kube-node"),
}
MODULES = ("kube_cluster_plan", "kube_discovery_address", "kubeadm_config", "kubespray_overrides")


def fill(
    module: str,
    given: Mapping[str, Any],
    task_vars: Mapping[str, Any],
    defaulted: Callable[[], list[str]] = list,
) -> dict[str, Any]:
    """Return the task's arguments, with the omitted ones taken from `hostvars`."""
    arguments = dict(given)
    if module == "kube_cluster_report" and _is_unset(given.get("hosts")):
        arguments["hosts"] = _Hosts(task_vars, arguments).described()
    if module in ("kube_cluster_plan", "kube_cluster_report") and isinstance(given.get("variables"), bool):
        del arguments["variables"]
        if given["variables"]:
            arguments.update(_Hosts(task_vars, arguments).names_in_use(defaulted()))
    if module not in MODULES:
        return arguments
    hosts = _Hosts(task_vars, arguments)
    node = task_vars["inventory_hostname"]
    arguments.update(
        hosts.variables(node, [name for name in CLUSTER_VARIABLES if _is_unset(given.get(name))])
    )
    sources: dict[str, Callable[[], object]] = {
        "node": lambda: node,
        "control_planes": lambda: [hosts.addresses(name) for name in hosts.group("control_plane_group")],
    }
    if module == "kubeadm_config":
        sources["host"] = lambda: hosts.addresses(node)
    if module == "kube_cluster_plan":
        sources.update(hosts=hosts.surveyed, limit=lambda: list(task_vars["ansible_play_hosts_all"]))
        # `hostvars` has no role defaults, so these are what the operator has set.
        if isinstance(given.get("settings"), Mapping):
            founding = _Hosts(task_vars, {"before_facts": True}).variables(node, list(FOUNDING_VARIABLES))
            arguments["settings"] = {"founding": founding, **given["settings"]}
    arguments.update({option: source() for option, source in sources.items() if _is_unset(given.get(option))})
    return arguments


def for_step(task_vars: Mapping[str, Any], control_plane_group: str) -> dict[str, Any]:
    """Return the options `inventory` and `host` of `kube_step`."""
    filled = fill("kubeadm_config", {"control_plane_group": control_plane_group}, task_vars)
    return {"host": filled.pop("host"), "inventory": filled}


def _is_unset(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _is_off(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip() or value.strip().lower() in BOOLEANS_FALSE
    return value is None or (isinstance(value, (int, list, dict)) and not value)


class _Hosts:
    def __init__(self, task_vars: Mapping[str, Any], arguments: Mapping[str, Any]) -> None:
        self._task_vars = task_vars
        self._hostvars = task_vars["hostvars"]
        self._groups = task_vars["groups"]
        self._arguments = arguments
        # Each look-up merges all of that host's variables anew. Keeping thousands would tax the collector.
        self._merge = lru_cache(maxsize=1)(self._hostvars.__getitem__)

    def _unevaluated(self, host: str) -> Mapping[str, Any]:
        variables: Mapping[str, Any] = self._merge(host)._vars
        return variables

    def group(self, option: str) -> list[str]:
        chosen = self._arguments.get(option)
        names = USUAL_GROUPS[option] if _is_unset(chosen) else [str(chosen).strip()]
        if option == "control_plane_group" and not _is_unset(chosen) and names[0] not in self._groups:
            raise Failure(
                "invalid_argument",
                f"option `{option}`: the inventory has no group {names[0]}",
                "Put the control planes in that group, or name theirs (in the playbooks, with -e "
                "kubejoin_control_plane_group=NAME, and the workers' with kubejoin_worker_group).",
            )
        return next((list(self._groups[name]) for name in names if self._groups.get(name)), [])

    def variables(self, host: str, names: list[str]) -> dict[str, Any]:
        merged = self._merge(host)
        found = {}
        for name in filter(merged.__contains__, names):
            try:
                found[name] = _plain(merged[name])
            except AnsibleError as error:
                if self._arguments.get("before_facts"):
                    continue
                raise Failure(
                    "invalid_argument",
                    f"the variable `{name}` of {host} cannot be evaluated: {error}",
                    "It can use only inventory variables and gathered facts. Or pass the option in the task.",
                ) from error
        return found

    def addresses(self, host: str, strictly: bool = True) -> dict[str, Any]:
        return {"name": host, **self.variables(host, list(HOST_VARIABLES)), **self._ips(host, strictly)}

    def _ips(self, host: str, strictly: bool) -> dict[str, Any]:
        entry: dict[str, Any] = {}
        ipv4, ipv6 = ["access_ip", "ip"], ["access_ip6", "ip6"]
        uses_ipv4 = boolean(self._arguments.get("ipv4_stack", True), strict=False)
        # A variable that nothing depends on may rest on facts that were not gathered.
        for names, is_needed in ((ipv4, uses_ipv4), (ipv6, not uses_ipv4)):
            with nullcontext() if is_needed and strictly else suppress(Failure):
                entry.update(self.variables(host, names))
        # Facts hold no templates, and there are many of them.
        facts = self._unevaluated(host).get("ansible_facts", {})
        for name in DEFAULT_ROUTE_FACTS:
            route = facts.get(name) or self.variables(host, [f"ansible_{name}"]).get(f"ansible_{name}")
            if isinstance(route, Mapping):
                entry[name] = route.get("address")
        return entry

    def surveyed(self) -> list[dict[str, Any]]:
        variable = self._arguments.get("info_variable") or "kubejoin_node_info"
        surveyed = []
        for name, role in self._roles().items():
            known = self._unevaluated(name)
            entry = {"name": name, "role": role, "info": known.get(variable)}
            # It may rest on facts that only a joining host is asked for.
            with suppress(Failure):
                if NODE_NAME in known:
                    entry["node_name"] = self.variables(name, [NODE_NAME])[NODE_NAME]
            wishes = entry["info"].get("wishes", {}) if isinstance(entry["info"], Mapping) else {}
            entry.update({key: value for key, value in wishes.items() if not _is_unset(value)})
            if role == "worker":
                entry["addresses"] = self._ips(name, strictly=False)
            surveyed.append(entry)
        return surveyed

    def names_in_use(self, defaulted: list[str]) -> dict[str, Any]:
        """Return the names of variables and groups. No value is evaluated: a lookup may have effects."""
        roles = self._roles()
        variables: dict[str, bool] = {}
        own = {name: value for name, value in self._task_vars.items() if name not in defaulted}
        for known in chain([own], map(self._unevaluated, roles)):
            for name, value in known.items():
                variables[str(name)] = variables.get(name, False) or not _is_off(value)
        others = [name for name, hosts in self._groups.items() if any(host not in roles for host in hosts)]
        return {"variables": variables, "other_groups": others}

    def described(self) -> list[dict[str, Any]]:
        described = []
        for name, role in self._roles().items():
            registered = self._unevaluated(name)
            found = journal.load(name).get("report", {}) if self._arguments.get("plan") else {}
            results = {key: registered.get(f"kubejoin_{key}", found.get(key)) for key in REPORTED_RESULTS}
            inventory = self.variables(name, list(CLUSTER_VARIABLES))
            host = self.addresses(name, strictly=False)
            described.append({"role": role, "host": host, "inventory": inventory, **results})
        return described

    def _roles(self) -> dict[str, str]:
        roles = dict.fromkeys(self.group("control_plane_group"), "control_plane")
        for worker in self.group("worker_group"):
            roles.setdefault(worker, "worker")
        return roles


def _plain(value: object) -> object:
    """Evaluate what Ansible evaluates lazily, and raise on what is undefined."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    # Before ansible-core 2.19, `hostvars` hands back a template that it cannot evaluate.
    if isinstance(value, str) and "{{" in value:
        raise AnsibleError(f"something in {value} is undefined")
    return value if value is None or isinstance(value, (bool, int, float)) else str(value)
