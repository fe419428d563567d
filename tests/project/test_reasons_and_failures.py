"""docs/reasons.md and docs/troubleshooting.md, held against the source."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def matches(pattern, *globs):
    texts = [path.read_text() for glob in globs for path in ROOT.glob(glob)]
    return {match for text in texts for match in re.findall(pattern, text, re.MULTILINE)}


def rows(page, first_heading):
    """The cells of every table on the page whose first column has this heading."""
    tables = re.findall(
        rf"^\| {first_heading} \|.*\n.*\n((?:\|.*\n)+)", (ROOT / page).read_text(), re.MULTILINE
    )
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in "".join(tables).splitlines()]


def reasons(pattern, glob):
    return {re.sub(r"\B([A-Z])", r"_\1", name).lower() for name in matches(pattern, glob)}


REASONS = reasons(r"^    (\w+),$", "crates/join-core/src/note.rs")
OBSTACLES = reasons(r"\bReason::(\w+)", "crates/join-core/src/kubespray/*.rs")


def explained(page):
    table = rows(page, "Reason")
    assert all(cause and remedy for _, cause, remedy in table)
    return sorted(reason.strip("`") for reason, _, _ in table)


def test_every_reason_is_explained_once():
    outside_the_rules = matches(
        r'\bFailure(?:::new)?\(\s*"(\w+)"', "plugins/**/*.py", "modules/src/**/*.rs", "crates/*/src/**/*.rs"
    )
    assert explained("docs/reasons.md") == sorted(REASONS - OBSTACLES)
    assert outside_the_rules <= REASONS


def test_every_obstacle_of_the_kubespray_wrapper_is_explained_once():
    assert explained("docs/kubespray.md") == sorted(OBSTACLES)


def test_every_failure_names_tests_that_exist():
    python = r"^def (test_\w+)"
    in_the_lab = matches(python, "molecule/*/tests/*.py")
    elsewhere = matches(python, "tests/**/*.py") | matches(r"#\[test\]\s*fn (\w+)", "crates/*/tests/**/*.rs")
    cases = rows("docs/troubleshooting.md", "Case")
    assert len(cases) >= 33
    for case, _, *cells in cases:
        lab, other = (set(re.findall(r"`(\w+)`", cell)) for cell in cells)
        assert lab | other, case
        assert (lab - in_the_lab) | (other - elsewhere) == set(), case
