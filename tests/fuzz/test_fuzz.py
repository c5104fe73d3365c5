"""Runs each fuzz target on its seeds, and on the inputs that once made it fail."""
import pytest
import seeds
from support import BUILD, DATA, ROOT, run

TARGETS = sorted({path.stem for path in (ROOT / "tests" / "fuzz").glob("*.c")} - {"driver"})


@pytest.mark.parametrize("target", TARGETS)
def test_seeds_and_regressions(target, tmp_path):
    seeds.write(target, tmp_path)
    inputs = [*tmp_path.glob("seed-*"), *(DATA / "fuzz" / target).glob("*")]
    assert inputs
    assert run(BUILD / "tests" / "fuzz" / target, *inputs).stdout.splitlines() == [str(path) for path in inputs]
