"""Twenty seeded runs, each with one fault at a random moment and then a clean run. `make chaos` runs them.

An even seed founds a cluster of cp1, cp2 and w1. The next seed adds cp3 and w2 to it.
"""

import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from chaos.faults import FAULTS, master_killed, packet_loss, partition
from support.scenario import Api, Play, etcd_members, eventually, finish_play, lab, module, on, start_play

from lab import nodes
from lab.topology import node_named

HERE = Path(__file__).parent
FOUNDERS, NEWCOMERS = ["cp1", "cp2", "w1"], ["cp3", "w2"]
INVENTORIES = {"cluster": [HERE / "inventory.yml"], "scale": [HERE / "inventory.yml", HERE / "newcomers.yml"]}

# A moment is the end of a step, which of its turns, and a delay. The fault meets the steps that follow.
CHECKED = "Write the configuration and run the preflight checks"
FOUNDING = [(CHECKED, 1), ("Start the first control plane", 1), ("Wait until the endpoint leads to it", 1)]
JOINING = [
    ("Obtain the credentials", 1),
    *[("Wait until every etcd member is healthy", 1)] * 4,
    ("Join the cluster", 1),
    ("Revoke the credentials", 1),
]
MOMENTS = {"cluster": FOUNDING + JOINING, "scale": JOINING}
MAX_DELAY_SECONDS = 4
NO_LEADER = "Bring a control plane up"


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
    api = Api("cp1", "https://198.51.100.100:6443")
    api.can_write()
    eventually(lambda: api.ready_nodes() == set(hosts))
    eventually(lambda: etcd_members("cp1") == dict.fromkeys(control_planes(hosts), True))
    assert len(set(contents(hosts, "/etc/kubernetes/pki/ca.crt").values())) == 1


def boot_blank_founders():
    lab("down")
    lab("up", "lb", *FOUNDERS)


def has_a_cluster_to_scale():
    running = {host for host in FOUNDERS + NEWCOMERS if nodes.is_running(node_named(host))}
    return running == set(FOUNDERS) == set(complete_members(running))


def run_with_fault(playbook, moment, delay, fault):
    process = start_play(playbook, INVENTORIES[playbook])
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
    for variable, name in re.findall(r"-e\s+(kubejoin_\w+)=(\w+)", run.output):
        asked.setdefault(variable, set()).add(name)
    return {variable: ",".join(sorted(names)) for variable, names in asked.items()}


@pytest.mark.parametrize("seed", range(20))
def test_a_fault_and_then_a_clean_run(seed, record_property):
    chance = random.Random(seed)
    playbook = "scale" if seed % 2 else "cluster"
    hosts = FOUNDERS + NEWCOMERS if playbook == "scale" else FOUNDERS
    fault, victim = FAULTS[seed % len(FAULTS)], chance.choice(control_planes(hosts))
    moment, delay = chance.choice(MOMENTS[playbook]), chance.uniform(0, MAX_DELAY_SECONDS)
    record_property("fault", f"{playbook}.yml, {fault.__name__} ({victim}), {delay:.1f} s into {moment}")

    if playbook == "cluster":
        boot_blank_founders()
    elif not has_a_cluster_to_scale():
        boot_blank_founders()
        assert finish_play(start_play("cluster", INVENTORIES["cluster"])).status == 0
    lab("up", *hosts)
    survivors = [host for host in hosts if not (fault is master_killed and host == victim)]
    members = complete_members(survivors)

    run_with_fault(playbook, moment, delay, lambda process: fault(process, victim))
    members |= {host: held for host, held in complete_members(hosts).items() if host not in members}
    begun = credentials(hosts)
    old_cas = set(contents(hosts, "/etc/kubernetes/pki/ca.crt").values())

    run = finish_play(start_play(playbook, INVENTORIES[playbook]))
    assert begun.items() <= credentials(hosts).items(), "a host was reset without consent"
    assert not old_cas or set(contents(hosts, "/etc/kubernetes/pki/ca.crt").values()) == old_cas

    steps = []
    if fault in (partition, packet_loss) and run.says(NO_LEADER):
        # An etcd of two has no quorum until its members find each other again, which they must do unaided.
        began = time.monotonic()
        Api("cp1", "https://198.51.100.11:6443").can_write()
        steps.append(f"a refusal, and {time.monotonic() - began:.0f} s more for etcd to recover")
        run = finish_play(start_play(playbook, INVENTORIES[playbook]))
    while run.status and (consent := consent_asked_for(run)) and len(steps) < 3:
        steps.append(" ".join(f"{variable}={names}" for variable, names in consent.items()))
        run = finish_play(start_play(playbook, INVENTORIES[playbook], **consent))
    assert members.items() <= credentials(hosts).items(), "a member was reset"

    if run.status:
        # Only a control plane's death may end like this: it took the majority of etcd's votes along.
        assert fault is master_killed
        assert run.says(NO_LEADER)
        assert not any(module(host, "kube_node_info")["state"] == "member" for host in survivors)
        assert set(contents(hosts, "/etc/kubernetes/pki/ca.crt").values()) == old_cas
        record_property("outcome", "the fault took the quorum, and the run refused to found another cluster")
        lab("down")
    else:
        assert_healthy(hosts)
        record_property("outcome", "healthy" + "".join(f", after {step}" for step in steps))
