import json
import re

import pytest
from support.program import BINARY, ROOT, assert_has, execute, fail, result_of, succeed

MODULES = sorted(path.stem for path in (ROOT / "plugins/modules").glob("[a-z]*.py"))
MODULE = "kube_discovery_address"
OPTIONS = {"control_planes": "198.51.100.11", "kube_apiserver_port": "7443", "prefer": "", "node": None}
ADDRESS = "198.51.100.11:7443"


def output(*command):
    process = execute(*command)
    assert (process.returncode, process.stderr) == (0, "")
    return process.stdout


def test_version():
    assert re.fullmatch(r"kubejoin \d+\.\d+\.\d+\n", output(BINARY, "--version"))


def test_help_names_every_module():
    assert output(BINARY, "--list").split() == MODULES
    assert set(MODULES) <= set(output(BINARY, "--help").split())


@pytest.mark.parametrize("module", MODULES)
def test_module_help(module):
    assert module in output(BINARY, module, "--help")


@pytest.mark.parametrize("module", MODULES)
def test_an_unknown_option_is_refused(module):
    result = fail(module, "invalid_argument", tokne="not-for-the-log")
    assert "`tokne`" in result["msg"]
    assert "not-for-the-log" not in json.dumps(result)


def test_loose_values_and_ansible_keys():
    assert succeed(MODULE, **OPTIONS, _ansible_from_the_future=[1])["address"] == ADDRESS


@pytest.mark.parametrize("name", ["kubejoin", MODULE, f"AnsiballZ_{MODULE}"])
def test_arguments_from_a_file(tmp_path, name):
    program, arguments = tmp_path / name, tmp_path / "args"
    program.symlink_to(BINARY)
    arguments.write_text(json.dumps(OPTIONS))
    words = [MODULE, arguments] if name == "kubejoin" else [arguments]
    assert result_of(execute(program, *words))["address"] == ADDRESS


@pytest.mark.parametrize(
    ("words", "stdin", "named"),
    [
        ([], "", MODULE),
        (["no_such_module"], "{}", MODULE),
        ([MODULE, "no-such-file"], "", "no-such-file"),
        ([MODULE, "one", "two"], "", "one argument"),
        ([MODULE, "token=not-for-the-log"], "", "standard input"),
        ([MODULE], "", "JSON"),
        ([MODULE], '{"token": "not-for-the-log', "JSON"),
        ([MODULE], '["not-for-the-log"]', "JSON object"),
        ([MODULE], "[" * 1000, "JSON"),
    ],
    ids=range(9),
)
def test_bad_usage(words, stdin, named):
    process = execute(BINARY, *words, stdin=stdin)
    result = result_of(process)
    assert_has(result, failed=True, reason="invalid_argument")
    assert named in result["msg"]
    assert "not-for-the-log" not in process.stdout
