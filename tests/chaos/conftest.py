def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("faults and outcomes")
    for report in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        noted = dict(report.user_properties)
        terminalreporter.line(f"{report.head_line}: {noted.get('fault')}: {noted.get('outcome', 'FAILED')}")
