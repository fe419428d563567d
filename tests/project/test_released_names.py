"""What was released stays, with its defaults."""

import pytest
import yaml
from project.public_names import public_names
from support.program import BINARY, ROOT, execute

RELEASED = yaml.safe_load((ROOT / "tests/project/released.yml").read_text())
REQUIREMENTS = [group for group in RELEASED if group.endswith(" requires")]

# The variables that have kept their names, and whose defaults were changed on purpose.
WIDENED = {
    # Unset follows the running cluster. A new one gets the released version.
    "role cluster variables": {"kube_version"},
    # Forwarding also comes with ipv6_stack. With no package named, the system's is taken where it will do.
    "role prepare variables": {"kubejoin_ipv6_forwarding", "kubejoin_containerd_package"},
}


@pytest.fixture(scope="module")
def today():
    return public_names(ROOT)


@pytest.mark.parametrize("group", [group for group in RELEASED if group not in REQUIREMENTS])
def test_every_released_name_stays_with_its_default(today, group):
    def comparable(entries):
        names = (entry.partition("=")[0] for entry in entries)
        widened = WIDENED.get(group, set())
        return {name if name in widened else entry for name, entry in zip(names, entries, strict=True)}

    assert comparable(RELEASED[group]) - comparable(today[group]) == set()


def test_no_released_call_lacks_an_option_that_is_now_required(today):
    assert [
        (group, name) for group in REQUIREMENTS for name in today[group] if name not in RELEASED[group]
    ] == []


@pytest.mark.parametrize("flag", RELEASED["flags"])
def test_every_released_flag_works(flag):
    assert 0 in (execute(BINARY, *module, flag).returncode for module in ([], ["wait_node"]))
