"""Runs a playbook into a fault, follows the advice of later runs, and judges the cluster."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.scenario import Api, Play, etcd_members, eventually, finish_play, lab, on, start_play

HERE = Path(__file__).parent
FOUNDERS, NEWCOMERS = ["cp1", "cp2", "w1"], ["cp3", "w2"]
SMALL, WHOLE = [HERE / "inventory.yml"], [HERE / "inventory.yml", HERE / "newcomers.yml"]
MAX_RUNS = 5
SETTLING_SECONDS = 15
STARTED_OVER = "remove.yml with kubejoin_destroy"
api = Api("cp1", "https://198.51.100.100:6443")


def control_planes(hosts):
    return [host for host in hosts if host.startswith("cp")]


def contents(hosts, path):
    read = {host: on(host, "sh", "-c", f"cat {path} 2>/dev/null || true") for host in hosts}
    return {host: content for host, content in read.items() if content}


def credentials(hosts):
    """A reset takes it away, and a second join gets another."""
    return contents(hosts, "/var/lib/kubelet/pki/kubelet-client-current.pem")


def complete_members(hosts):
    unfinished = contents(hosts, "/etc/kubernetes/pki/kubejoin-unfinished")
    return {host: credential for host, credential in credentials(hosts).items() if host not in unfinished}


def assert_healthy(hosts):
    api.can_write()
    eventually(lambda: api.ready_nodes() == set(hosts))
    eventually(lambda: etcd_members("cp1") == dict.fromkeys(control_planes(hosts), True))
    assert len(set(contents(hosts, "/etc/kubernetes/pki/ca.crt").values())) == 1


def boot_blank_founders():
    lab("down")
    lab("up", "lb", *FOUNDERS)


def run_with_fault(process, moment, delay, fault):
    """A moment is the end of a step, and which of its turns."""
    (task, turn), printed = moment, ""
    while printed.count(f"(item={task})") < turn:
        line = process.stdout.readline()
        assert line, f"the playbook ended before the fault:\n{printed}"
        printed += line
    with ThreadPoolExecutor() as pool:
        rest = pool.submit(process.stdout.read)
        time.sleep(delay)
        assert process.poll() is None, "the playbook ended before the fault"
        fault(process)
        print(printed + rest.result())
    return Play(process.wait(), printed + rest.result())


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


def follow(playbook, inventories, *, has_lost_data, run=None, backup=None, **variables):
    """Run a playbook until it succeeds, as an operator would who does what it says. Return what that took.

    A recovery is right only if a control plane has lost its data. Otherwise etcd must come back unaided.
    """
    steps, given = [], {}
    for _ in range(MAX_RUNS):
        run = run or finish_play(start_play(playbook, inventories, **variables | given))
        # A recovery may have ended although the fault came.
        if not run.status or (playbook == "recover" and run.says("has_quorum")):
            return steps
        if has_lost_data and (recovery := asked_for("recover", run)):
            recovery |= {"kubejoin_snapshot": backup} if recovery.get("kubejoin_snapshot") == "FILE" else {}
            steps.append(
                f"recover.yml from {'a backup' if 'kubejoin_snapshot' in recovery else 'a survivor'}"
            )
            if playbook == "recover":
                variables = recovery
            else:
                steps += follow("recover", inventories, has_lost_data=True, backup=backup, **recovery)
        elif has_lost_data and "kubejoin_destroy" in (removal := asked_for("remove", run) or {}):
            steps += [STARTED_OVER, *follow("remove", inventories, has_lost_data=False, **removal)]
        elif given := consent_asked_for(run):
            steps.append(" ".join(f"{variable}={names}" for variable, names in given.items()))
        else:
            steps.append(f"another run after {SETTLING_SECONDS} s")
            time.sleep(SETTLING_SECONDS)
        run = None
    raise AssertionError(f"{playbook}.yml still fails after {steps}")


def outcome(steps):
    return "healthy" + "".join(f", after {step}" for step in steps)
