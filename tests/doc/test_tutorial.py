"""The tutorial's commands are run as they stand, and lead where it says."""
import os
import re
import shutil

import pytest
from serving import served
from support import BUILD, ROOT, can_record, run

COMMANDS = re.findall(r"^\$ (.*)", (ROOT / "doc/tutorial.md").read_text(), re.M)
SAID = {"perfdata import": r"imported [\d,]+ samples", "--limit 4": r"\d  capitalize +old",
        "--my-code": r"Object\n.* capitalize +old", "--source": r" [5-9]\d\.\d\d% +\d+ +18 +for .*strlen",
        "perfdata query": r"samples\n +18 ", "--base ./old": r"improvement .* -[4-9]\d% .*\(total\)",
        "--base ./new": r"(?s)FAIL.*REGRESSION[^\n]*\(total\).*exit status 1"}


def test_the_tutorial(tmp_path):
    if not can_record("-e", "cpu-clock", "--call-graph", "dwarf"):
        pytest.skip("cannot run perf record here")
    shutil.copy(ROOT / "examples/slow.c", tmp_path)
    environment = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}", "HOME": str(tmp_path)}
    printed = {}
    for command in COMMANDS:  # into a file, since perf would write its recording into a pipe
        run("sh", "-c", f"exec >printed 2>&1; {command}", cwd=tmp_path, env=environment, timeout=700)
        printed[command] = (tmp_path / "printed").read_text()
    for words, expected in SAID.items():
        (text,) = (text for command, text in printed.items() if words in command)
        assert re.search(expected, text), text
    with served(tmp_path / "perf.db") as server:
        assert server.ask("summary", search="capitalize")["summary"]["matched"] > 0
    assert run(tmp_path / "old").stdout == run(tmp_path / "new").stdout
