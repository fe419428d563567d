"""A mock of the k3s or RKE2 supervisor, and tokens for it."""

import base64
import hashlib

SERVER_PASSWORD = "the:servers-password"
AGENT_PASSWORD = "the-agents-password"
BOOTSTRAP_TOKEN = "abcdef.0123456789abcdef"


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def full_token(ca, credential=f"server:{SERVER_PASSWORD}"):
    return f"K10{hashlib.sha256(ca.pem.encode()).hexdigest()}::{credential}"


def supervisor(bundle, program="k3s", agent_password=SERVER_PASSWORD, ready=True):
    """Return the answers, for `Servers.https`."""

    def answer(request):
        authorization = request.headers.get("authorization")
        if request.path in ("/ping", "/cacerts"):
            return 200, "pong" if request.path == "/ping" else bundle
        if request.path != f"/v1-{program}/readyz":
            return 404, "no such page"
        if request.certificate or authorization in (
            basic("node", agent_password),
            f"Bearer {BOOTSTRAP_TOKEN}",
        ):
            return (200, "ok") if ready else (503, "not ready")
        return (
            (403, "forbidden") if authorization in (None, basic("server", SERVER_PASSWORD)) else (401, "no")
        )

    return answer
