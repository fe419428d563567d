"""The `k3s` and `rke2` command lines. Neither installs a unit: upstream's installers do that."""

from functools import partial

from lab.standins import (
    host,
    k3s_agent,
    k3s_certificates,
    k3s_config,
    k3s_server,
    k3s_snapshot,
    k3s_token,
    kube,
)
from lab.standins.flags import seconds
from lab.standins.host import Refusal
from lab.standins.k3s_config import Config
from lab.standins.pki import Pair
from lab.standins.release import KUBERNETES
from lab.standins.web import Client

VERSIONS = {"k3s": f"v{KUBERNETES}+k3s1", "rke2": f"v{KUBERNETES}+rke2r1"}
# k3s shortens its commit, and RKE2 does not.
COMMITS = {"k3s": "0" * 8, "rke2": "0" * 40}


def k3s() -> None:
    host.run_main(partial(_dispatch, "k3s"))


def rke2() -> None:
    host.run_main(partial(_dispatch, "rke2"))


def _dispatch(program: str, args: list[str]) -> None:
    match args:
        case ["--version" | "-v"]:
            print(f"{program} version {VERSIONS[program]} ({COMMITS[program]})\ngo version go1.24.11")
        case ["server", *rest]:
            _serve(k3s_config.load(program, rest, k3s_config.SERVER))
        case ["agent", *rest]:
            k3s_agent.start(k3s_config.load(program, rest, k3s_config.AGENT))
            host.ready_for_good()
        case ["etcd-snapshot", "save", *rest]:
            k3s_snapshot.request(k3s_config.load(program, rest, k3s_snapshot.SAVE))
        case ["certificate", "rotate", *rest]:
            k3s_certificates.rotate(k3s_config.load(program, rest, {"config", "debug", "data-dir"}))
        case ["token", "create", *rest]:
            config = k3s_config.load(program, rest, {"data-dir", "ttl"})
            fields = {"usage-bootstrap-authentication": "true"}
            fields["auth-extra-groups"] = f"system:bootstrappers:{program}:default-node-token"
            token = kube.create_token(_api(config), seconds(config.flags.get("ttl", "24h")), fields)
            print(k3s_token.full(config.tls / "server-ca.crt", token))
        case ["token", "delete", name, *rest]:
            api = _api(k3s_config.load(program, rest, {"data-dir"}))
            api.json(f"{kube.SECRETS}/bootstrap-token-{name.partition('.')[0]}", method="DELETE")
        case ["kubectl", *rest] if program == "k3s":
            kube.kubectl(k3s_config.load(program, [], set()).admin_conf, rest)
        case _:
            raise Refusal(f"unknown or incomplete command: {' '.join(args[:2])}")


def _serve(config: Config) -> None:
    if config.flags.on("cluster-reset"):
        k3s_snapshot.reset(config)
    elif config.flags.get("cluster-reset-restore-path"):
        raise Refusal("--cluster-reset-restore-path needs --cluster-reset")
    else:
        k3s_server.start(config)
        host.ready_for_good()


def _api(config: Config) -> Client:
    url = host.from_yaml(config.admin_conf.read_text())["clusters"][0]["cluster"]["server"]
    return Client(url, (config.tls / "server-ca.crt").read_text(), Pair(config.tls / "client-admin"))
