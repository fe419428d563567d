import os
from pathlib import Path


def pytest_runtest_logreport(report):
    """Tell scripts/tally of each test that is skipped."""
    if report.skipped and not hasattr(report, "wasxfail") and (tally := os.environ.get("KUBEJOIN_LEFT_OUT")):
        with Path(tally).open("a") as lines:
            lines.write(f"test {report.nodeid}\n")
