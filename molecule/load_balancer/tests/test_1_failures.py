"""The cases of docs/troubleshooting.md that a running cluster survives, as the blank host w2 meets them."""

import json
import time

import pytest
from support.scenario import blocked, eventually, lab, module, on

VIP = "198.51.100.100"
CP1, CP2, CP3 = "198.51.100.11", "198.51.100.12", "198.51.100.13"
JOINER = "198.51.100.22"
NO_BACKEND, SLOW, HAIRPIN = (f"{VIP}:{port}" for port in (7001, 7002, 7003))
FAULTY_BALANCERS = f"""\
global
    maxconn 100
defaults
    mode tcp
    retries 0
    timeout connect 1s
    timeout client 10s
    timeout server 10s
listen no_backend
    bind {NO_BACKEND}
    server cp1 {CP1}:6443 disabled
listen slow
    bind {SLOW}
    stick-table type ip size 10 store conn_cnt
    tcp-request connection track-sc0 src
    tcp-request content reject if {{ sc0_conn_cnt le 4 }}
    server cp1 {CP1}:6443
listen hairpin
    bind {HAIRPIN}
    server joiner {JOINER}:6443
"""


@pytest.fixture(scope="module", autouse=True)
def _stage():
    lab("up", "--kubernetes", "1.31.4", "w2")
    on("lb", "tee", "/run/faulty.cfg", stdin=FAULTY_BALANCERS)
    on(
        "lb",
        "systemd-run",
        "--unit=faulty",
        "--service-type=notify",
        "haproxy",
        "-Ws",
        "-f",
        "/run/faulty.cfg",
    )
    yield
    on("lb", "systemctl", "stop", "faulty")


@pytest.fixture(scope="module")
def join():
    """The options of a sound join."""
    issued = module("cp1", "join_credentials")
    yield {"server": CP2, "token": issued["token"], "ca_cert_hash": issued["ca_cert_hash"], "node_name": "w2"}
    module("cp1", "join_credentials", state="absent", token=issued["token_id"])


def preflight(join, **changes):
    return module("w2", "join_preflight", **join | changes)


def found(result):
    return [finding["reason"] for finding in result["findings"] if finding["severity"] != "info"]


def discover(endpoint):
    options = {"control_planes": [{"name": "cp1", "ip": CP1}], "kube_apiserver_endpoint": endpoint}
    return module("w2", "kube_discovery_address", node="w2", probe=True, **options)


def test_a_token_with_a_trailing_newline_passes_every_check(join):
    result = preflight(join, token=join["token"] + "\n")
    assert (result["findings"], result["verified"]) == ([], True)


def test_dropped_packets_and_an_unknown_name_are_told_apart(join):
    with blocked("w2", CP2):
        assert found(preflight(join, timeout=1)) == ["timeout"]
    assert found(preflight(join, server="api.kubejoin.invalid")) == ["dns"]


def test_a_balancer_with_no_backend_is_named_as_that(join):
    result = preflight(join, server=NO_BACKEND)
    assert found(result) == ["closed"]
    assert "no healthy backend" in result["hint"]


def test_a_wait_outlasts_a_balancer_that_is_slow_to_admit_a_server():
    result = module("w2", "wait_apiserver", url=SLOW, timeout=30)
    assert (result.get("reason"), result["attempts"]) == (None, 5)


def test_a_balancer_that_sends_the_joiner_back_to_itself_is_passed_over():
    result = discover(HAIRPIN)
    assert (result["address"], result["candidates"][0]["reason"]) == (f"{CP1}:6443", "closed")


def test_the_balancer_serves_a_joiner_from_which_a_firewall_hides_the_control_planes(join):
    with blocked("w2", CP1, CP2, CP3):
        address = discover(VIP)["address"]
        assert (address, preflight(join, server=address)["findings"]) == (f"{VIP}:6443", [])


def test_components_are_probed_where_they_listen_and_not_on_localhost():
    assert module("cp2", "wait_apiserver", url="127.0.0.1", timeout=0.5)["reason"] == "refused"
    targets = module("cp2", "wait_apiserver", components=True, timeout=10)["targets"]
    assert [(CP2 in target["url"], target["status"]) for target in targets] == [(True, 200)] * 3


def test_a_dead_server_in_cluster_info_is_found_before_the_join(join):
    with blocked("w2", VIP):
        result = preflight(join, timeout=2)
    assert found(result) == [result["reason"]] == ["cluster_info_unreachable"]
    assert VIP in result["msg"]


def test_a_token_that_has_expired_is_called_expired_or_unknown(join):
    token = module("cp1", "join_credentials", ttl=1)["token"]
    # An API server that has once accepted a token goes on accepting it for ten seconds.
    time.sleep(2)
    result = preflight(join, token=token, timeout=2)
    assert found(result) == ["token_unknown"]
    assert "expired" in result["msg"]
    module("cp1", "join_credentials", state="absent", token=token)


def test_a_proxy_is_warned_of_and_the_probe_goes_direct(join):
    def with_proxy(*variables):
        command = ["env", f"https_proxy=http://{JOINER}:3128", *variables, "kubejoin", "join_preflight"]
        return json.loads(on("w2", *command, stdin=json.dumps(join)))

    assert found(preflight(join)) == []
    assert found(with_proxy()) == ["proxied"]
    assert found(with_proxy("no_proxy=198.51.100.0/24")) == []


def test_an_address_that_the_certificate_lacks_gets_the_list_of_names(join):
    result = preflight(join, server="198.51.100.10")
    assert found(result) == ["wrong_name"]
    assert VIP in result["names"]
    assert result["verified"] is False


def test_another_clusters_hash_is_shown_beside_this_ones(join):
    other = "sha256:" + "0" * 64
    result = preflight(join, ca_cert_hash=other)
    assert (found(result), result["verified"]) == (["wrong_ca"], False)
    assert other in result["msg"]
    assert join["ca_cert_hash"][0] in result["msg"]


def test_a_renamed_host_is_known_by_the_name_in_its_certificate():
    assert module("w1", "kube_node_info")["node_name"] == "w1"
    renamed = "hostname renamed && kubejoin kube_node_info"
    info = json.loads(on("w1", "unshare", "--uts", "sh", "-c", renamed, stdin="{}"))
    assert (info["state"], info["node_name"]) == ("member", "w1")


def test_a_server_whose_etcd_hangs_names_the_failed_checks(join):
    containers = ["ctr", "--namespace=k8s.io"]
    etcd = 'labels."io.kubernetes.container.name"==etcd'
    running = set(on("cp3", *containers, "tasks", "list", "--quiet").split())
    (container,) = running & set(on("cp3", *containers, "containers", "list", "--quiet", etcd).split())
    on("cp3", *containers, "tasks", "kill", "--signal=STOP", container)
    try:
        # /readyz repeats its last verdict on etcd for a moment.
        eventually(lambda: module("w2", "wait_apiserver", url=CP3, timeout=3).get("reason") == "not_ready")
        result = preflight(join, server=CP3)
    finally:
        on("cp3", *containers, "tasks", "kill", "--signal=CONT", container)
    assert result["reason"] == "not_ready"
    assert any(name.startswith("etcd") for name in result["failed_checks"])
    assert "reason" not in module("w2", "wait_apiserver", url=[CP1, CP2, CP3, VIP], successes=2, timeout=60)
