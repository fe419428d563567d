"""Takes a host through its steps: skips after a failure, and carries secrets and files."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from . import files, inventory, journal, streams, variables
from .failure import Failure
from .journal import Json
from .transport import Transport, host_variables

# After so many seconds, a step says what it is waiting for.
LONG = 20
SKIPPED = {"changed": False, "skipped": True}

# A host's steps in one stage share a process, so a join's credentials never become a variable or a file.
_secrets: dict[str, Json] = {}
_values: dict[str, Json] = {}


class Steps:
    """One host's part of the plan. `call` runs `kube_step` where the task is delegated to."""

    def __init__(
        self, action: ActionBase, task_vars: Mapping[str, Any], call: Callable[[Json], Json]
    ) -> None:
        self._action, self._task_vars, self._call = action, task_vars, call
        self._host = str(task_vars["inventory_hostname"])

    def run(self, arguments: Json) -> Json:
        """Return the task's result."""
        if arguments.get("stage") is None:
            result = self._carry_out(arguments, {"is_new": True, "node": {}})
            return {key: value for key, value in result.items() if key not in ("memory", "secrets", "file")}
        record, index = journal.load(self._host), int(arguments["step"])
        if arguments["stage"] == journal.SUMMARY:
            return _verdict(record, is_last=index == len(journal.summary(record)) - 1)
        try:
            return self._take(record, int(arguments["stage"]), index)
        finally:
            journal.save(self._host, record)

    def _take(self, record: Json, place: int, index: int) -> Json:
        run, step = journal.run(), record["steps"][str(place)][index]
        if record.get("stopped_in") == place and not step["always"]:
            return dict(SKIPPED)
        if index == 0 and (held := _held_back(self._host, record, run["stages"][place], place)):
            return held
        # Whatever ends the step early, the hosts that need this one must hear of it.
        result = Failure("host_error", "the step was cut off", "Run again.").result()
        try:
            result = self._attempt(record, run, step)
        except Failure as failure:
            result = failure.result()
        except AnsibleError as error:
            # An unreachable host would leave the play, and be missing from the summary.
            reason = "unreachable" if isinstance(error, AnsibleConnectionFailure) else "host_error"
            result = Failure(reason, str(error), "Check SSH and become for it.").result()
        finally:
            if result.get("failed") and not run["only_checks"] and record.get("stopped_in") != place:
                record["stopped_in"] = place
                record["summary"]["done"].append(f"failed at the step '{step['title']}'")
                journal.note_failure(self._host, place)
        if run["only_checks"]:
            return _finding(record, result)
        return result

    def _attempt(self, record: Json, run: Json, step: Json) -> Json:
        arguments = {
            **{key: record[key] for key in ("node", "memory")},
            "op": step["op"],
            "cluster": run["cluster"],
            "secrets": _secrets.get(self._host, {}),
            **({"_ansible_check_mode": True} if run["only_checks"] else {}),
        }
        if record["is_new"] or run["only_checks"]:
            arguments.update(
                inventory.for_step(self._task_vars, self._variables("kubejoin_control_plane_group"))
            )
        notice = threading.Timer(
            LONG, self._action._display.display, [f"waiting: [{self._host}] => {step['title']}"]
        )
        notice.start()
        try:
            with journal.session(step["host"]) if step["host"] else nullcontext():
                result = self._carry_out(arguments, record)
        finally:
            notice.cancel()

        _secrets[self._host] = result.pop("secrets", arguments["secrets"])
        record["memory"] = result.pop("memory", record["memory"])
        for key, found in result.pop("report", {}).items():
            record["report"][key] = (
                record["report"].get(key, []) + found if isinstance(found, list) else found
            )
        said = record["summary"]
        said["told"] += result.pop("told", [])
        said["done"] += [result.pop("done")] if "done" in result else []
        if "left" in result:
            said["left"] = result.pop("left")
            journal.note_left(self._host)
        if offer := result.pop("offers", None):
            folder = files.resolved(self._variables(step["saves_to"]))
            said["told"].append(f"saved: {streams.fetch(self._transport(), offer, folder)}")
        content, sign = result.pop("file", None), result.pop("stale_without", None)
        renewed = result.pop("stale_before", 0)
        if step["saves_to"] and content:
            path = files.resolved(self._variables(step["saves_to"]))
            if sign is None or (
                path.exists() and (sign.encode() not in path.read_bytes() or path.stat().st_mtime < renewed)
            ):
                result["changed"] = files.save(path, content, self._action._task.check_mode)
                said["told"].append(f"{step['saves_to']}: {path}")
        return result

    def _carry_out(self, arguments: Json, record: Json) -> Json:
        if self._host not in _values:
            names = variables.OF_ANY_HOST + (variables.OF_NEW_HOSTS if record["is_new"] else [])
            version = record["node"].get("kubernetes_version")
            _values[self._host] = variables.of(self._action, self._task_vars, names, kube_version=version)
            _values[self._host]["defaulted"] = variables.defaulted(self._action, self._task_vars)
        values = dict(_values[self._host])
        offered = files.offer(values)
        arguments = {"variables": values, **arguments}
        result = self._call(arguments)
        if result.get("wants"):
            result = self._call(
                {**arguments, "uploads": files.upload(self._action, offered, result["wants"])}
            )
        if place := result.get("wants_snapshot_at"):
            streams.send(self._transport(), files.resolved(self._variables("kubejoin_snapshot")), place)
            result = self._call({**arguments, "uploads": place})
        result.pop("contains_secret", None)
        return result

    def _transport(self) -> Transport:
        return Transport(self._action, host_variables(self._action, self._task_vars))

    def _variables(self, name: str) -> str:
        return str(variables.of(self._action, self._task_vars, [name]).get(name, ""))


def _held_back(host: str, record: Json, stage: Json, place: int) -> Json | None:
    unmet = [(need["msg"], failed) for need in stage["needs"] if (failed := journal.failed_by(need["stage"]))]
    if not unmet and not (stage["can_wait"] and journal.anything_left()):
        return None
    record["stopped_in"] = place
    if stage["can_wait"]:
        record["summary"]["told"].append(
            f"left for a later run, once every host is repaired: {stage['title']}"
        )
        return dict(SKIPPED)
    journal.note_failure(host, place, "held")
    msg = unmet[0][0].replace("{}", ", ".join(unmet[0][1]))
    record["summary"]["done"].append(f"held back by {', '.join(unmet[0][1])}")
    return Failure("held_back", msg, "Remove the cause of that failure, and run again.").result()


def _finding(record: Json, result: Json) -> Json:
    """A check fails no host. Its report tells of the failure."""
    if result.get("failed"):
        record["report"].setdefault("refusal", result)
    return {"changed": False}


def _verdict(record: Json, is_last: bool) -> Json:
    refusal = record["summary"]["refusal"]
    if not (refusal and is_last):
        return {"changed": False}
    msg = f"{refusal['reason']}: {refusal['msg']}. {refusal['hint']}"
    return {"changed": False, "failed": True, "reason": refusal["reason"], "msg": msg}
