"""Includes run one way."""
import re

from support import ROOT

STAGES = ("base model format replay objects jit unwind dwarf symbols health store extension import analysis export "
          "diff").split()


def includes(folder):
    return {(path.name, name) for path in folder.glob("*.[ch]")
            for name in re.findall(r'#include ["<]([^">]+)', path.read_text())}


def test_a_stage_includes_only_those_before_it():
    library = ROOT / "libperfdata"
    assert {path.name for path in library.iterdir() if path.is_dir()} == {*STAGES, "include"}
    for index, stage in enumerate(STAGES):
        later = STAGES[index + 1:]
        assert [pair for pair in includes(library / stage) if pair[1].split("/")[0] in later] == []


def test_the_reader_knows_nothing_of_elf_or_sqlite():
    assert [pair for pair in includes(ROOT / "libperfdata" / "format") if re.search("elf|dw|sqlite", pair[1])] == []
