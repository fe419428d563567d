"""The lookup through which the roles read the plan of a run."""

from __future__ import annotations

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils import journal

DOCUMENTATION = """
name: journal
author: The kubejoin maintainers
short_description: List the stages of the run's plan, or this host's steps in one
description: It reads the latest plan, for M(kubejoin.cluster.kube_step).
options:
  _terms:
    description: >-
      The place of a stage, V(summary), V(failures), or V(others) for some other hosts that have steps.
      With none, the stages are listed, unless this host has no part in them.
"""


class LookupModule(LookupBase):  # type: ignore[misc]
    """Returns the items of a loop."""

    def run(self, terms: list[Any], variables: dict[str, Any], **_: object) -> list[Any]:
        host = variables["inventory_hostname"]
        record = journal.load(str(host))
        if not terms:
            stages = enumerate(journal.run()["stages"] if record.get("takes_part") else [])
            return [
                {
                    "place": place,
                    "title": stage["title"],
                    "at_once": stage["at_once"],
                    "tasks": "again.yml" if stage["plans_again"] else "stage.yml",
                }
                for place, stage in stages
            ]
        if terms[0] == "failures":
            return [{"mark": mark} for mark in journal.failures()]
        if terms[0] == "others":
            return [name for name in journal.run().get("some_taking_part", []) if name != host]
        if record and terms[0] == journal.SUMMARY:
            return journal.summary(record)
        steps = record.get("steps", {}).get(str(terms[0]), [])
        return [{"title": step["title"], "host": step["host"] or host} for step in steps]
