"""Runs the cmocka programs of tests/unit."""
import pytest
from support import BUILD, ROOT, run


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "tests" / "unit").glob("*.c")))
def test_unit(name):
    assert "PASSED" in run(BUILD / "tests" / "unit" / name).stderr
