"""A callback that appends each result, with its timing, to the file in RECORD_FILE."""

import json
import os
import resource
import time
from pathlib import Path
from typing import Any

from ansible.plugins.callback import CallbackBase


def cpu_seconds() -> float:
    """Count this process, and the workers that it has waited for with all that they ran."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


class CallbackModule(CallbackBase):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "record"

    def v2_playbook_on_task_start(self, task: object, is_conditional: bool) -> None:
        self._start = {"started": time.monotonic(), "cpu_at_start": cpu_seconds()}

    def v2_runner_on_ok(self, result: object) -> None:
        self._record(result, "ok")

    def v2_runner_on_failed(self, result: object, ignore_errors: bool = False) -> None:
        self._record(result, "failed")

    def v2_runner_on_unreachable(self, result: object) -> None:
        self._record(result, "unreachable")

    def _record(self, result: Any, outcome: str) -> None:
        # The names lost their underscore in ansible-core 2.19.
        prefix = "" if hasattr(result, "result") else "_"
        task, host, content = (getattr(result, prefix + name) for name in ("task", "host", "result"))
        names = {"task": task.name, "action": task.action, "host": host.name}
        event = {**names, "ended": time.monotonic(), **self._start}
        with Path(os.environ.get("RECORD_FILE", os.devnull)).open("a") as file:
            print(json.dumps({**event, "result": {**content, "outcome": outcome}}, default=str), file=file)
