"""Includes and calls run one way, and a name has one meaning."""
import graphlib
import re

from support import BUILD, ROOT, run

LIBRARY = ROOT / "libperfdata"
STAGES = ("base names model format replay objects jit dwarf code types symbols unwind health store extension "
          "import analysis latency summary web export diff trend view").split()


def includes(folder):
    return {(path.name, name) for path in folder.rglob("*.[ch]")
            for name in re.findall(r'#include ["<]([^">]+)', path.read_text())}


def test_a_stage_includes_only_those_before_it():
    assert {path.name for path in LIBRARY.iterdir() if path.is_dir()} == {*STAGES, "include"}
    for index, stage in enumerate(STAGES):
        later = STAGES[index + 1:]
        assert [pair for pair in includes(LIBRARY / stage) if pair[1].split("/")[0] in later] == []


def test_the_model_knows_nothing_of_elf_or_sqlite():
    assert [pair for pair in includes(LIBRARY / "model") if re.search("elf|dw|sqlite|linux", pair[1])] == []


def test_only_the_store_names_private_tables():
    tables = re.findall(r"CREATE TABLE (\w+)", (LIBRARY / "store/schema/schema.sql").read_text())
    private = re.compile(rf"\b({'|'.join(tables)})\b")
    sources = [path for path in [*LIBRARY.rglob("*.[ch]"), *ROOT.glob("tools/*")]
               if "store" not in path.parts[-3:]]
    assert [(path.name, found) for path in sources if (found := private.findall(path.read_text()))] == []


def test_the_reader_knows_nothing_of_elf_or_sqlite():
    assert [pair for pair in includes(LIBRARY / "format") if re.search("elf|dw|sqlite", pair[1])] == []


def test_no_files_call_each_other():
    """By the symbols of their objects, which also show a call through a table."""
    defined, used = {}, {}
    names = [source.relative_to(ROOT) for source in [*LIBRARY.rglob("*.c"), *ROOT.glob("tools/*.c")]]
    objects = [built for name in names
               for built in (BUILD / name.parent).glob(f"{'perfdata-' * (name.parts[0] == 'tools')}{name.stem}.o")]
    for built, symbol, kind in re.findall(r"^(.*): (\S+) (\w)", run("nm", "-gPA", *objects).stdout, re.M):
        (used if kind == "U" else defined).setdefault(symbol, set()).add(built)
    calls = {}
    for symbol in used.keys() & defined.keys():
        for caller in used[symbol]:
            calls.setdefault(caller, set()).update(defined[symbol])
    assert len(list(graphlib.TopologicalSorter(calls).static_order())) > 150


def test_no_name_is_defined_twice():
    names = [name for path in LIBRARY.rglob("*.[ch]")
             for name in re.findall(r"^(?:struct|enum) (pd_\w+) \{", path.read_text(), re.M)]
    assert len(names) > 200 and {name for name in names if names.count(name) > 1} == set()
