"""Servers that stall or ask for patience."""

import socket
import threading
import time

import pytest
from support import pki
from support.planted import Host, answers, dialling_calls, module_of
from support.program import CHECK, assert_has, call, fail, succeed
from support.servers import OK, new_port, url_of

BUSY = (429, "Too many requests", {"Retry-After": "1"})


@pytest.fixture
def dropping():
    """A port whose queue is full, so that the kernel drops each further SYN."""
    address = ("127.0.0.1", new_port())
    with socket.create_server(address, backlog=0), socket.create_connection(address):
        yield url_of(*address)


def test_a_timeout_names_its_stage(servers, dropping):
    released = threading.Event()
    hanging = servers.https(lambda _: released.wait() and OK)
    dropped, stalled, unanswered = (
        fail("join_preflight", "timeout", server=server, timeout=seconds)
        for server, seconds in ((dropping, 1), (servers.broken("timeout"), 1), (hanging, 3))
    )
    released.set()
    assert ("handshake" in dropped["msg"], "MTU" in dropped["hint"]) == (False, False)
    assert ("handshake stalled" in stalled["msg"], "MTU" in stalled["hint"]) == (True, True)
    assert ("handshake passed" in unanswered["msg"], "MTU" in unanswered["hint"]) == (True, False)


def test_a_stall_is_named_in_a_wait_and_in_a_candidate_that_is_passed_over(servers, ca):
    stalled = servers.broken("timeout")
    assert "MTU" in fail("wait_apiserver", "timeout", url=stalled, timeout=2)["hint"]
    result = succeed(
        "join_token_rewrite", token=pki.kubeconfig(stalled, ca), servers=servers.https(), timeout=60
    )
    assert "handshake stalled" in result["candidates"][0]["msg"]


def test_every_module_tries_again_after_429(tmp_path, servers, ca):
    sound, refused = answers(ca), set()

    def answer(request):
        asked = (request.path, request.has_credential)
        if asked in refused:
            return sound(request)
        refused.add(asked)
        return 429, "Too many requests", {"Retry-After": "0"}

    host = Host(tmp_path, ca, servers.https(answer))
    for name in dialling_calls(host):
        refused.clear()
        options = host.calls[name] | CHECK | {"timeout": 60}
        throttled = call(module_of(name), **options)
        assert refused, name
        unhindered = call(module_of(name), **options)
        keys = ("failed", "state", "server", "verified", "findings")
        assert_has(throttled, **{key: unhindered.get(key) for key in keys})


def test_a_request_is_not_made_again_before_the_server_wants_it(servers, ca):
    moments = []

    def answer(_):
        moments.append(time.monotonic())
        return BUSY if len(moments) == 1 else OK

    succeed("join_token_rewrite", token=pki.kubeconfig(servers.https(answer), ca), timeout=60)
    first, second = moments
    assert second - first >= 1


@pytest.mark.parametrize("after", ["1", "3600", "Sun, 06 Nov 1994 08:49:37 GMT"])
def test_a_server_that_stays_busy_is_reported_as_that(servers, after):
    result = fail(
        "join_preflight", "not_ready", server=servers.https((429, "", {"Retry-After": after})), timeout=2
    )
    assert "429" in result["msg"]
