"""The probe. The choice without one is pure, and the cases in tests/cases cover it."""

from urllib.parse import urlsplit

import pytest
from support.program import assert_has, fail, reasons, succeed
from support.servers import FAILED_CHECKS, PROMPT_REASONS, authority_of, dead_url

MODULE = "kube_discovery_address"


def inventory(*urls):
    masters = [
        {"name": f"master-{number}", "ip": parts.hostname, "kube_apiserver_port": parts.port}
        for number, parts in enumerate((urlsplit(str(url)) for url in urls), 1)
    ]
    return {"node": "worker", "control_planes": masters, "probe": True, "timeout": 60}


def test_takes_the_first_usable_in_order(servers, ca):
    urls = [dead_url(), servers.https(host="127.0.0.2").url, servers.https().url]
    result = succeed(MODULE, **inventory(*urls), ca_cert=ca.pem)
    assert_has(result, url=urls[1], address=authority_of(urls[1]), host="127.0.0.2", changed=False)
    assert_has(result, source="control_plane", control_plane="master-2", verified=True)
    assert [candidate["url"] for candidate in result["candidates"]] == urls
    assert reasons(result["candidates"]) == ["refused", None, None]
    assert "refused" in result["explanation"]


def test_passes_a_dead_balancer_over(servers):
    master = servers.https(host="::1")
    balancer = {"address": "203.0.113.1", "port": 8443}
    result = succeed(MODULE, **inventory(master), loadbalancer_apiserver=balancer)
    assert_has(result, address=f"[::1]:{master.port}", host="::1", port=master.port, verified=False)
    assert result["candidates"][0]["url"] == "https://203.0.113.1:8443"


def test_a_silent_candidate_does_not_use_up_the_timeout(servers):
    # The helper gives up on a call long before this timeout.
    options = inventory(servers.broken("timeout"), servers.https()) | {"timeout": 600}
    result = succeed(MODULE, **options)
    assert result["control_plane"] == "master-2"
    assert reasons(result["candidates"]) == ["timeout", None]


@pytest.mark.parametrize("status", [401, 403])
def test_a_refusal_of_anonymous_access_is_usable(servers, status):
    assert succeed(MODULE, **inventory(servers.https((status, ""))))["control_plane"] == "master-1"


def test_no_server_gives_each_reason(servers, ca):
    urls = [servers.broken(reason) for reason in PROMPT_REASONS]
    result = fail(MODULE, "no_server", **inventory(*urls), ca_cert=ca.pem)
    seen = [(candidate["url"], candidate["reason"]) for candidate in result["candidates"]]
    assert seen == list(zip(urls, PROMPT_REASONS, strict=True))
    assert result["candidates"][-1]["failed_checks"] == FAILED_CHECKS


def test_timeout_bounds_the_probe(servers):
    result = fail(MODULE, "no_server", **inventory(servers.broken("timeout")) | {"timeout": 0.5})
    assert reasons(result["candidates"]) == ["timeout"]


def test_without_probe_nothing_is_dialled(servers):
    server = servers.https()
    result = succeed(MODULE, **inventory(server) | {"probe": "no", "node": "master-1"})
    assert (result["url"], server.connections) == (server.url, 0)


def test_real_servers(cluster, guarded_url, servers):
    for url in (cluster.url, guarded_url):
        result = succeed(MODULE, **inventory(servers.https(), url), ca_cert=cluster.ca_file)
        assert (result["url"], result["candidates"][0]["reason"]) == (url, "wrong_ca")
