"""Files and tokens give the same result in every module, however an editor has saved them."""

import textwrap

import pytest
from support.planted import K3S_CONFIG, Host, answers, module_of
from support.program import CHECK, succeed

FORMS = {
    "CRLF": lambda text: text.replace("\n", "\r\n") + "\r\n",
    "byte-order mark": lambda text: f"\ufeff{text}",
    "indented": lambda text: textwrap.indent(text, "    "),
    "padded": lambda text: "\n\n" + text.replace("\n", " \n") + " \n\n",
}


def results(host):
    # A document comes back in the form that it had, and a new token is random.
    varying = dict.fromkeys(["token", "token_id", "expires", "elapsed", "attempts", "clock"])
    return {
        name: succeed(module_of(name), **options, **CHECK) | varying for name, options in host.calls.items()
    }


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_module(tmp_path, servers, ca, form):
    host = Host(tmp_path, ca, servers.https(answers(ca)))
    clean = results(host)
    for path, content in host.files().items():
        path.write_bytes(form(content.decode()).encode())
    for options in host.calls.values():
        options.update({key: form(options[key]) for key in ("token", "ca_cert", "server") if key in options})
    assert results(host) == clean


def test_a_wrapped_token_is_written_in_one_piece(tmp_path, ca):
    host = Host(tmp_path, ca, "https://198.51.100.1:6443")
    token = host.k3s_token.rpartition(":")[0] + ":" + "0123456789abcdef" * 2
    succeed("join_config", **host.calls["join_config: k3s"] | {"token": textwrap.fill(token, 40)})
    assert f'token: "{token}"' in (tmp_path / f"{K3S_CONFIG}.d/90-kubejoin.yaml").read_text()
