"""Keeps every test away from the user's caches and servers, and can count a skip as a failure."""
import re

import pytest

pytest.register_assert_rewrite("support")


def pytest_addoption(parser):
    parser.addoption("--allowed-skips", metavar="REGEX", help="fail a test that is skipped for any other reason")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report, allowed = (yield).get_result(), item.config.getoption("allowed_skips")
    if report.skipped and allowed is not None and not re.fullmatch(f"Skipped: ({allowed})", report.longrepr[2]):
        report.outcome, report.longrepr = "failed", f"{report.longrepr[2]}, which --allowed-skips does not allow"


@pytest.fixture(autouse=True)
def private_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("PERF_BUILDID_DIR", str(tmp_path / "no-cache"))
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "debuginfod-cache"))
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)
