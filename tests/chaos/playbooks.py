"""Runs a playbook into a fault, and then does what the later runs ask for."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

from support.scenario import Play, finish_play, start_play

MAX_RUNS = 8
SETTLING_SECONDS = 10
STARTED_OVER = "remove.yml with kubejoin_destroy"
FROM_A_BACKUP = "recover.yml from a backup"


def consent_asked_for(run):
    asked = {}
    for variable, name in re.findall(
        r"-e\s+(kubejoin_rejoin|kubejoin_remove_etcd_members)=(\w+)", run.output
    ):
        asked.setdefault(variable, set()).add(name)
    return {variable: ",".join(sorted(names)) for variable, names in asked.items()}


def asked_for(playbook, run):
    command = re.search(rf"kubejoin\.cluster\.{playbook}((?:\s+-e\s+\w+=[\w,/.:-]+)+)", run.output)
    return command and dict(re.findall(r"(\w+)=(\S+)", command[1]))


class Operator:
    """A recovery is right only if a control plane has lost its data. Otherwise etcd must return unaided."""

    def __init__(self, inventories, has_lost_data):
        self._inventories, self._has_lost_data = inventories, has_lost_data
        self.backup, self.output, self.steps = None, "", []

    def play(self, playbook, **variables):
        run = finish_play(start_play(playbook, self._inventories, **variables))
        self.output += run.output
        return run

    def play_into(self, fault, moment, delay, playbook, **variables):
        """A moment is how a step's title begins, and which of its turns has just ended."""
        process = start_play(playbook, self._inventories, **variables)
        (title, turn), printed = moment, ""
        while printed.count(f"(item={title}") < turn:
            line = process.stdout.readline()
            assert line, f"the playbook ended before the fault:\n{printed}"
            printed += line
        with ThreadPoolExecutor() as pool:
            rest = pool.submit(process.stdout.read)
            time.sleep(delay)
            assert process.poll() is None, "the playbook ended before the fault"
            fault(process)
            printed += rest.result()
        print(printed)
        self.output += printed
        return Play(process.wait(), printed)

    def follow(self, playbook, run=None, **variables):
        """Run a playbook until it succeeds."""
        given = {}
        for _ in range(MAX_RUNS):
            run = run or self.play(playbook, **variables | given)
            # A recovery may have ended although the fault came.
            if not run.status or (playbook == "recover" and run.says("has_quorum")):
                return
            if self._has_lost_data and (recovery := asked_for("recover", run)):
                if needs_backup := "kubejoin_snapshot" in recovery:
                    recovery["kubejoin_snapshot"] = self.backup
                self.steps.append(FROM_A_BACKUP if needs_backup else "recover.yml from a survivor")
                if playbook == "recover":
                    variables = recovery
                else:
                    self.follow("recover", **recovery)
            elif self._has_lost_data and "kubejoin_destroy" in (removal := asked_for("remove", run) or {}):
                self.steps.append(STARTED_OVER)
                self.follow("remove", **removal)
            elif given := consent_asked_for(run):
                self.steps.append(" ".join(f"{variable}={names}" for variable, names in given.items()))
            else:
                self.steps.append(f"another run after {SETTLING_SECONDS} s")
                time.sleep(SETTLING_SECONDS)
            run = None
        raise AssertionError(f"{playbook}.yml still fails after {self.steps}")

    def heed_warnings(self):
        """A host that joins while the VIP does not answer is pinned to one control plane."""
        if Play(0, self.output).says("is pinned to the control plane"):
            self.steps.append("repair.yml for a pinned kubeconfig")
            self.follow("repair")
