"""The services of the node `lb`: haproxy, the VIP in front of it, the release server and a proxy."""

import time
from collections.abc import Callable

from lab import nodes
from lab.machine import LabError
from lab.topology import API_PORT, BALANCER, CONTROL_PLANES, PREFIX_LENGTH, VIP

TIMEOUT_SECONDS = 30
STATS = "127.0.0.1:8404"
PROXY_PORT = 3128
PROXY_USER, PROXY_PASSWORD = "lab", "proxy-secret"
PROXY_LOG = "/var/log/proxy.log"
# Only `lb` resolves it, so other nodes reach the release server by this name through the proxy alone.
NAME_BEHIND_PROXY = "downloads.invalid"

TINYPROXY = f"""\
Port {PROXY_PORT}
BasicAuth {PROXY_USER} {PROXY_PASSWORD}
LogFile "{PROXY_LOG}"
LogLevel Connect
Timeout 600
"""

HAPROXY = f"""\
global
    maxconn 2000

listen stats
    mode http
    bind {STATS}
    timeout connect 1s
    timeout client 5s
    timeout server 5s
    stats uri /

listen apiserver
    mode tcp
    bind :{API_PORT}
    timeout connect 1s
    timeout check 5s
    timeout client 1h
    timeout server 1h
    retries 3
    option redispatch 1
    option httpchk GET /readyz
    # k0s, k3s and RKE2 turn anonymous access off.
    http-check expect status 200,401
    default-server check check-ssl verify none inter 1s fastinter 300ms downinter 500ms
    default-server rise 1 fall 2 on-marked-down shutdown-sessions
"""

KEEPALIVED = f"""\
vrrp_instance apiserver {{
    version 3
    interface eth1
    virtual_router_id 1
    advert_int 0.1
    virtual_ipaddress {{
        {VIP}/{PREFIX_LENGTH}
    }}
}}
"""


def set_up() -> None:
    """Configure and start the services on a freshly booted `lb`."""
    # Both addresses of every control plane, so that either can be its bind address.
    servers = "".join(
        f"    server {node.name}-eth{index} {address}:{API_PORT}\n"
        for node in CONTROL_PLANES
        for index, address in enumerate(node.addresses)
    )
    nodes.run_in(BALANCER, "tee", "/etc/haproxy/haproxy.cfg", stdin=HAPROXY + servers)
    nodes.run_in(BALANCER, "tee", "/etc/keepalived/keepalived.conf", stdin=KEEPALIVED)
    nodes.run_in(BALANCER, "tee", "/etc/tinyproxy.conf", stdin=TINYPROXY)
    nodes.run_in(BALANCER, "tee", "/etc/hosts", "--append", stdin=f"127.0.0.1 {NAME_BEHIND_PROXY}\n")
    _start_server("release-server", 80, "busybox", "httpd", "-f", "-p", "80", "-h", "/srv/www")
    _start_server("proxy", PROXY_PORT, "tinyproxy", "-d", "-c", "/etc/tinyproxy.conf")
    nodes.run_in(BALANCER, "systemctl", "start", "haproxy", "keepalived")
    _wait_until(holds_vip, f"keepalived did not take {VIP}")


def start() -> None:
    """Bring the VIP back to life, and return once it leads to live servers only."""
    nodes.run_in(BALANCER, "systemctl", "start", "haproxy")
    _wait_until(_has_checked_every_server, "haproxy did not check its servers")
    nodes.run_in(BALANCER, "systemctl", "start", "keepalived")
    _wait_until(holds_vip, f"keepalived did not take {VIP}")


def stop() -> None:
    """Drop the VIP and the connections made through it."""
    # haproxy first: without the address it could no longer close those connections.
    for service in ("haproxy", "keepalived"):
        nodes.run_in(BALANCER, "systemctl", "stop", service)


def holds_vip() -> bool:
    """Tell whether `lb` has the VIP."""
    return bool(nodes.run_in(BALANCER, "ip", "-oneline", "address", "show", "to", VIP))


def _start_server(unit: str, port: int, *command: str) -> None:
    nodes.run_in(BALANCER, "systemd-run", f"--unit={unit}", *command)
    listeners = "ss", "--listening", "--tcp", "--no-header", f"sport = {port}"
    _wait_until(lambda: bool(nodes.run_in(BALANCER, *listeners)), f"{unit} does not listen on port {port}")


def _has_checked_every_server() -> bool:
    # Until its first check, a server counts as up and its check status reads INI.
    return "INI," not in nodes.run_in(BALANCER, "curl", "--silent", f"http://{STATS}/;csv")


def _wait_until(condition: Callable[[], bool], failure: str) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise LabError(failure)
        time.sleep(nodes.POLL_SECONDS)
