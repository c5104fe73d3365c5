"""Gives every test limits, keeps it away from the user's caches and servers, and can count a skip as a failure."""
import re
import resource
import shutil

import pytest
from limits import Limits

pytest.register_assert_rewrite("support")

SECONDS, MEMORY_MIB, FILE_BYTES = 300, 3072, 4 << 30


def pytest_addoption(parser):
    parser.addoption("--allowed-skips", metavar="REGEX", help="fail a test that is skipped for any other reason")


def pytest_configure():
    """A sparse file counts by its length, since whatever copies or scans the folder may read all of it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    if soft == resource.RLIM_INFINITY or soft > FILE_BYTES:
        resource.setrlimit(resource.RLIMIT_FSIZE, (FILE_BYTES, hard))


def pytest_collection_modifyitems(items):
    """The browser's files take longest, so they go first, and the short ones fill the end."""
    items.sort(key=lambda item: item.path.parent.name != "view")


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    skipped = len(reporter.stats.get("skipped", [])) if reporter else 0
    if skipped and config.getoption("allowed_skips") is None:
        reporter.write_line(f"Left out for want of a tool or a permission: the {skipped} listed above. "
                            "`.ci/run` installs the tools and runs all.")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_setup():
    with Limits(SECONDS, MEMORY_MIB):
        yield


pytest_runtest_call = pytest_runtest_teardown = pytest_runtest_setup


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report, allowed = (yield).get_result(), item.config.getoption("allowed_skips")
    if report.skipped and allowed is not None and not re.fullmatch(f"Skipped: ({allowed})", report.longrepr[2]):
        report.outcome, report.longrepr = "failed", f"{report.longrepr[2]}, which --allowed-skips does not allow"
    item.has_failed = report.failed or getattr(item, "has_failed", False)


@pytest.fixture(autouse=True)
def private_environment(request, tmp_path, monkeypatch):
    monkeypatch.setenv("PERF_BUILDID_DIR", str(tmp_path / "no-cache"))
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "debuginfod-cache"))
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)
    yield
    if not request.node.has_failed:
        for path in tmp_path.iterdir():  # the folder stays, so that no later test gets its name
            shutil.rmtree(path, ignore_errors=True) if path.is_dir() and not path.is_symlink() else path.unlink()
