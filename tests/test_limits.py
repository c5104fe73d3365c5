"""The limits that keep a runaway test from taking the machine down."""
import sys
import time

import limits
import pytest
from support import run


@pytest.mark.parametrize("seconds, work, said", [
    (1, "pass", "longer than the limit of 1 s"), (100, "hog = b'x' * (300 << 20)", "the limit is 200 MiB")])
def test_a_limit_ends_even_an_orphan(tmp_path, seconds, work, said):
    script = f"import os, time; print(os.getpid(), flush=True); {work}; time.sleep(100)"
    result = run(sys.executable, limits.__file__, seconds, 200, "sh", "-c",
                 f'({sys.executable} -c "{script}" &); sleep 100', status=1)
    states = [limits.read(f"/proc/{pid}/stat").split()[2:3] for pid in result.stdout.split()]
    assert said in result.stderr and b"S" not in sum(states, [])


def test_a_slow_poll_is_not_interrupted_by_the_next(monkeypatch):
    """This test's own limits do the polling."""
    steps = []

    def slow_descendants(pid):
        steps.append("start")
        if len(steps) == 1:
            time.sleep(2 * limits.POLL_SECONDS)
        steps.append("end")
        return []
    monkeypatch.setattr(limits, "descendants", slow_descendants)
    while len(steps) < 4:
        time.sleep(0.05)
    assert steps[:4] == ["start", "end"] * 2


def test_no_file_can_be_huge(tmp_path):
    with pytest.raises(OSError, match="too large"), (tmp_path / "sparse").open("w") as file:
        file.truncate(5 << 30)
