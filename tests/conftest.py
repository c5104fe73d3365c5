"""Keeps every test away from the user's caches and servers."""
import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True)
def private_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("PERF_BUILDID_DIR", str(tmp_path / "no-cache"))
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "debuginfod-cache"))
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)
