"""Runs a computation on a managed host, for a controller that cannot run the program."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

from ansible import constants
from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import connection_loader

from .failure import Failure
from .inventory import USUAL_GROUPS
from .transport import Transport, host_variables


def run(action: ActionBase, task_vars: dict[str, Any], module: str, payload: bytes) -> dict[str, Any]:
    """Use the task's own host if it will do. It may be the very host that is down, or the controller."""
    try:
        return Transport(action, host_variables(action, task_vars)).run(module, payload)
    except (AnsibleConnectionFailure, Failure) as error:
        first_error = error
    for name in _other_hosts(task_vars):
        variables = task_vars["hostvars"][name]
        other = copy.copy(action)
        other._connection = _connect(action, variables)
        try:
            return Transport(other, variables).run(module, payload)
        except (AnsibleConnectionFailure, Failure):
            continue
        finally:
            other._connection.close()
    raise Failure(
        "no_program",
        f"the controller cannot run kubejoin, and no host could either. The task's own: {first_error}",
        "Make one Linux host of the play, or one control plane, reachable.",
    )


def _other_hosts(task_vars: Mapping[str, Any]) -> list[str]:
    groups = [task_vars["groups"].get(name, []) for name in USUAL_GROUPS["control_plane_group"]]
    names = dict.fromkeys(str(name) for hosts in [task_vars["ansible_play_hosts"], *groups] for name in hosts)
    return [name for name in names if name != task_vars["inventory_hostname"]]


def _connect(action: ActionBase, variables: Mapping[str, Any]) -> Any:  # noqa: ANN401 - any connection plugin
    """Return a connection as the inventory describes it. A computation needs no `become`."""
    context = action._play_context.copy()
    connection = connection_loader.get(variables.get("ansible_connection", "ssh"), context, new_stdin=None)
    keywords = {
        "remote_user": action._task.remote_user,
        "port": action._task.port,
        "password": context.password,
    }
    for kind, plugin in (("connection", connection), ("shell", connection._shell)):
        names = constants.config.get_plugin_vars(kind, plugin._load_name)
        plugin.set_options(
            task_keys={key: value for key, value in keywords.items() if value},
            var_options={name: variables[name] for name in names if name in variables},
        )
    return connection
