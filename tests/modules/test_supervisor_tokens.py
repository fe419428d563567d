"""join_token_rewrite with the tokens of k3s and RKE2."""

import hashlib
import json
import ssl

import pytest
from support import pki
from support.program import ROOT, assert_has, fail, reasons, snapshot, succeed
from support.servers import dead_url
from support.supervisor import AGENT_PASSWORD, BOOTSTRAP_TOKEN, SERVER_PASSWORD, full_token, supervisor

MODULE = "join_token_rewrite"
VECTORS = json.loads((ROOT / "tests/cases/tokens.json").read_text())["k3s"]


def got_credential(server):
    return any(request.has_credential for request in server.requests)


@pytest.mark.parametrize("credential", [f"server:{SERVER_PASSWORD}", f":{SERVER_PASSWORD}", BOOTSTRAP_TOKEN])
@pytest.mark.parametrize("program", ["k3s", "rke2"])
def test_the_first_ready_server_of_the_tokens_cluster_is_chosen(servers, ca, program, credential):
    # k3s: pkg/server/handlers/router.go; rke2 issue 6208 shows the prefix /v1-rke2
    other = pki.authority()
    strangers = [
        servers.https(supervisor(bundle, program), identity=other.issue_server())
        for bundle in (other.pem, ca.pem)
    ]
    starting, live = (servers.https(supervisor(ca.pem, program, ready=ready)) for ready in (False, True))
    token, dead = full_token(ca, credential), dead_url()
    result = succeed(
        MODULE, token=f" {token}\r\n", distribution=program, server=dead, servers=[*strangers, starting, live]
    )
    assert_has(result, token=token, server=live.url, original_server=dead, rewritten=True, verified=True)
    assert reasons(result["candidates"]) == ["refused", "wrong_ca", "wrong_ca", "not_ready", None]
    assert not any(map(got_credential, strangers))


def test_a_token_file_is_left_as_it_is(servers, ca, tmp_path):
    (tmp_path / "token").write_text(full_token(ca) + "\n")
    before, live = snapshot(tmp_path), servers.https(supervisor(ca.pem))
    result = succeed(MODULE, path=tmp_path / "token", server=dead_url(), servers=live)
    assert_has(result, changed=False, rewritten=True, pins_kubelet=False)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["name"])
def test_the_hash_is_the_one_that_go_computes(servers, vector):
    # k3s: pkg/clientaccess/token.go
    """The vectors' keys are gone, so a matching hash shows as a failure at the next step."""
    server = servers.https(supervisor(vector["ca_bundle"]))
    assert "does not vouch" in fail(MODULE, "no_server", token=vector["token"], server=server)["msg"]
    for wrong in vector.get("wrong_hashes", {}).values():
        token = vector["token"].replace(vector["ca_hash"], wrong)
        assert (
            f"has the hash {vector['ca_hash']}"
            in fail(MODULE, "no_server", token=token, server=server)["msg"]
        )
    assert not got_credential(server)


def test_a_chain_is_trusted_only_as_far_as_it_descends_from_the_root(servers):
    root, other = pki.authority("root"), pki.authority("other")
    middle = pki.authority("middle", issuer=root)
    token = f"K10{hashlib.sha256(ssl.PEM_cert_to_DER_cert(root.pem)).hexdigest()}::server:{SERVER_PASSWORD}"
    strangers = [
        servers.https(supervisor(bundle), identity=other.issue_server())
        for bundle in (middle.pem + root.pem + other.pem, other.pem + root.pem)
    ]
    live = servers.https(supervisor(middle.pem + root.pem), identity=middle.issue_server())
    result = succeed(MODULE, token=token, server=strangers[0], servers=[strangers[1], live])
    assert reasons(result["candidates"]) == ["wrong_ca", "wrong_ca", None]
    assert not any(map(got_credential, strangers))


@pytest.mark.parametrize("token", [SERVER_PASSWORD, BOOTSTRAP_TOKEN, f"K10::server:{SERVER_PASSWORD}"])
def test_a_token_with_no_hash_is_never_sent(servers, ca, token):
    live = servers.https(supervisor(ca.pem))
    result = succeed(MODULE, token=token, distribution="k3s", server=dead_url(), servers=live)
    assert_has(result, token=token, server=live.url, verified=False)
    assert not got_credential(live)


def test_where_agents_have_their_own_password_each_role_needs_its_own(servers, ca):
    server = servers.https(supervisor(ca.pem, agent_password=AGENT_PASSWORD))
    assert succeed(MODULE, token=full_token(ca), server=server, role="server")["role"] == "control_plane"
    assert succeed(MODULE, token=full_token(ca, f"node:{AGENT_PASSWORD}"), server=server)["role"] == "worker"
    for token, role in ((full_token(ca), "agent"), (full_token(ca, "server:mistyped"), "server")):
        result = fail(MODULE, "no_server", token=token, server=server, role=role)
        assert reasons(result["candidates"]) == ["unauthorized"]


def test_only_an_agent_can_use_an_address_that_the_certificate_lacks(servers, ca):
    server = servers.https(supervisor(ca.pem), identity=ca.issue_server(["127.0.0.1"]), host="127.0.0.2")
    assert succeed(MODULE, token=full_token(ca), server=server, role="agent")["verified"]
    result = fail(MODULE, "no_server", token=full_token(ca), server=server, role="server")
    assert reasons(result["candidates"]) == ["wrong_name"]


@pytest.mark.parametrize(
    ("server", "given", "distribution", "port"),
    [("lb", None, "k3s", 6443), ("lb:9345", None, "rke2", 9345), ("lb", "rke2", "rke2", 9345)],
)
def test_the_port_and_the_distribution_imply_each_other(ca, server, given, distribution, port):
    result = succeed(
        MODULE, token=full_token(ca), server=server, distribution=given, servers="cp2", mode="always"
    )
    assert_has(result, distribution=distribution, server=f"https://cp2:{port}")


@pytest.mark.parametrize(
    ("token", "options", "reason"),
    [
        (f"K10{'a' * 64}::{BOOTSTRAP_TOKEN}", {"role": "server"}, "wrong_role"),
        (BOOTSTRAP_TOKEN, {"role": "server", "distribution": "rke2"}, "wrong_role"),
        (f"K10{'a' * 64}::node:{AGENT_PASSWORD}", {"role": "server"}, "wrong_role"),
        (f"K10{'a' * 63}::server:{SERVER_PASSWORD}", {}, "invalid_token"),
        (f"K10{'A' * 64}::server:{SERVER_PASSWORD}", {}, "invalid_token"),
        (f"K10{'a' * 64}::server:", {}, "invalid_token"),
        (f"K10{'a' * 64}", {}, "invalid_token"),
        (f"K10{'a' * 64}::server:{SERVER_PASSWORD}", {"distribution": "k0s"}, "invalid_token"),
        (f"K10{'a' * 64}::server:{SERVER_PASSWORD}", {"server": None}, "invalid_argument"),
        (f"{SERVER_PASSWORD}\nmore", {"distribution": "k3s"}, "invalid_token"),
        (SERVER_PASSWORD, {}, "invalid_token"),
    ],
)
def test_refusals(token, options, reason):
    text = json.dumps(fail(MODULE, reason, token=token, **{"server": dead_url(), **options}))
    assert not any(secret in text for secret in (SERVER_PASSWORD, AGENT_PASSWORD, BOOTSTRAP_TOKEN))
