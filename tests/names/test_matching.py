"""A function is the same one in every run, and never another: in sums, diffs, budgets and trends."""
import json
import re

import pytest
import synth
from diffing import Lab, names
from profiles import costs
from support import need, perfdata, run

CHANGES = "regressions", "improvements", "moved", "new", "vanished"
MARK = '#define MARK(name) __asm__ volatile(".globl at_" #name "\\nat_" #name ": nop")\n'


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


class Program:
    """A build whose runs have their samples at the places that its source marks."""

    def __init__(self, lab, sources, *flags, compiler="gcc"):
        need(compiler, "nm")
        self.lab, folder = lab, lab.path("-build")
        for name, text in sources.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(MARK + text)
        run(compiler, "-pie", "-fPIE", "-Wl,--build-id", "-o", "app", *flags, *sources, cwd=folder)
        self.path = folder / "app"
        self.places = {name: int(at, 16) for at, name in re.findall(r"(\w+) \w at_(\w+)", run("nm", self.path).stdout)}
        run("strip", "--keep-file-symbols", "--wildcard", "--strip-symbol=at_*", self.path)

    def recording(self, **counts):
        recording = synth.Recording()
        recording.mmap(1, 0x100000, self.path.stat().st_size, str(self.path))
        for place, count in counts.items():
            for _ in range(count):
                recording.sample(1, 0x100000 + self.places[place])
        return recording.write(self.lab.path(".data"))

    def side(self, **counts):
        return database(self.lab, *[self.recording(**counts)] * 4)


def database(lab, *recordings):
    path = lab.path(".db")
    perfdata("import", *recordings, "-o", path)
    return path


def self_costs(path, *flags):
    return {name: own for name, (own, _) in costs(path, *flags).items() if own}


def changed(found):
    return {key: names(found[key]) for key in CHANGES if names(found[key])}


def statics(lab, *flags):
    def unit(name, more):
        return (f"volatile int sink_{name}; static __attribute__((noinline)) void step(void) "
                f"{{ MARK({name}); {more} }} void run_{name}(void) {{ step(); sink_{name}++; }}")
    return Program(lab, {"a.c": unit("a", ""), "b.c": unit("b", "sink_b *= 7;"),
                         "m.c": "void run_a(void), run_b(void); int main(void) { run_a(); run_b(); }"}, "-O1", *flags)


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_statics_in_a_diff_and_its_budget(lab, debug):
    program = statics(lab, debug)
    base, head = program.side(a=100, b=300), program.side(a=300, b=100)
    found = lab.diff(base, head,
                     "--assert", "SELECT head_self < base_self FROM functions WHERE function = 'step [b.c]'",
                     "--assert", "SELECT count(*) = 2 FROM functions WHERE short_function = 'step'")
    assert changed(found) == {"regressions": ["step [a.c]"], "improvements": ["step [b.c]"]}
    assert all(assertion["holds"] for assertion in found["assertions"])
    assert lab.diff(base, head, "--only", "step [b.c]")["passed"]


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_a_namesake_that_only_some_runs_have(lab, debug):
    program = statics(lab, debug)
    alone, both = program.recording(b=200), program.recording(a=1, b=200)
    assert self_costs(database(lab, alone)) == {"step": 200}
    for order in (alone, both, alone), (both, alone, alone):
        assert self_costs(database(lab, *order), "--sum") == {"step [a.c]": 1, "step [b.c]": 600}
    found = lab.diff(database(lab, *[alone] * 3), database(lab, both, alone, both))
    assert found["passed"] and not found["moved"] and not found["vanished"]


def test_namesakes_that_no_run_has_together(lab):
    program = statics(lab, "-g")
    runs = database(lab, program.recording(a=10), program.recording(b=20))
    assert self_costs(runs, "--sum") == {"step [a.c]": 10, "step [b.c]": 20}
    assert self_costs(runs, "--below", "step [b.c]") == {"step": 20}
    assert not self_costs(runs, "--below", "step [a.c]")


def test_a_function_with_lines_in_two_files(lab):
    program = Program(lab, {"a.c": 'int main(void) { MARK(a);\n#line 1 "b.c"\nMARK(b); }'}, "-g")
    assert self_costs(database(lab, program.recording(a=10), program.recording(b=20)), "--sum") == {"main": 30}


def test_a_function_that_moves_to_another_file(lab):
    source = "void step(void) { MARK(a); } int main(void) { step(); }"
    base, head = (Program(lab, {name: source}, "-g").side(a=100) for name in ("a.c", "b.c"))
    assert not changed(lab.diff(base, head))


def trend(path):
    found = json.loads(perfdata("trend", path, "--format", "json", status=None).stdout)
    return {change["function"]: change["change"] > 0 for change in found["changes"] if change["function"]}


def test_statics_in_a_trend(lab):
    program = statics(lab, "-g")
    before, after, last = program.recording(a=100, b=300), program.recording(a=300, b=100), program.recording(a=300)
    assert trend(database(lab, *[before] * 6, *[after] * 6)) == {"step [a.c]": True, "step [b.c]": False}
    assert trend(database(lab, *[after] * 6, *[last] * 6)) == {"step [b.c]": False}


def lambdas(lab, compiler, attribute, *bodies):
    lines = [f"[]() __attribute__(({attribute})) {{ MARK({name}); sink *= {factor}; }}();\n" for name, factor in bodies]
    return Program(lab, {"a.cc": f"volatile int sink; int main() {{\n{''.join(lines)}}}"}, "-g", compiler=compiler)


@pytest.mark.parametrize("attribute", ["noinline", "always_inline"])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_renumbered_lambdas(lab, compiler, attribute):
    old = lambdas(lab, compiler, attribute, ("a", 77), ("b", 99))
    new = lambdas(lab, compiler, attribute, ("added", 55), ("a", 77), ("b", 99))
    base = old.side(a=60, b=400)
    for added in 0, 1:
        assert not changed(lab.diff(base, new.side(added=added, a=60, b=400))).keys() - {"new"}
    slower = new.side(a=60, b=800)
    (costliest, _) = self_costs(slower)
    found = lab.diff(base, slower)
    assert changed(found) == {"regressions": [costliest]}
    assert found["regressions"][-1]["change"] == pytest.approx(1)
    assert lab.diff(base, slower, "--ignore", costliest)["passed"]
    assert not trend(database(lab, *[old.recording(a=60, b=400)] * 6, *[new.recording(a=60, b=400)] * 6))


@pytest.mark.parametrize("attribute", ["noinline", "always_inline"])
def test_lambdas_that_trade_their_costs(lab, attribute):
    old = lambdas(lab, "g++", attribute, ("a", 77), ("b", 99))
    for new in old, lambdas(lab, "g++", attribute, ("a", 78), ("b", 98)):
        found = lab.diff(old.side(a=100, b=300), new.side(a=300, b=100))
        (grown,) = names(found["regressions"] + found["moved"])
        assert "#1}" in grown and not found["new"] and not found["vanished"]


@pytest.mark.parametrize("name", [
    "long A.lambda$main${}(long)", "void A${}.run()", "main.main.func{}", "app::main::{{closure#{}}}",
    "int32 [A] P+<>c::<Main>b__0_{}(int32)", "JS: /srv/app.js:{}:9"])
def test_renumbering_without_machine_code(lab, name):
    def program(*counts):
        return {f"main;{name.format(number + 1)}": count for number, count in enumerate(counts)}
    base = lab.side(program(60, 400, 150))
    assert not changed(lab.diff(base, program(0, 60, 400, 150)))
    assert changed(lab.diff(base, program(60, 400, 450))) == {"regressions": [name.format(3)]}


def java(lab, *runs):
    return self_costs(lab.database(*map(lab.recording, runs)), "--sum")


def test_hidden_classes_in_a_sum(lab):
    assert java(lab, *({f"A$$Lambda$1/0x00007f{base}000a08.run": 5, f"A$$Lambda$2/0x00007f{base}000c28.run": 7}
                       for base in ("e359", "1122"))) == {"A$$Lambda$1.run": 10, "A$$Lambda$2.run": 14}
    assert java(lab, *({f"A$$Lambda/0x00007f{base}000a08.run": 5, f"A$$Lambda/0x00007f{base}000c28.run": 7}
                       for base in ("e359", "1122"))) == {"A$$Lambda/0x000a08.run": 10, "A$$Lambda/0x000c28.run": 14}


def test_a_proxy_is_known_by_what_it_calls(lab):
    def program(first, second):
        return {f"$Proxy{first}.run;A.one": 50, f"$Proxy{first}.run": 1,
                f"$Proxy{second}.run;A.two": 50, f"$Proxy{second}.run": 10}
    assert java(lab, program(1, 2), program(2, 1)) == {"A.one": 100, "A.two": 100, "$Proxy2.run": 2, "$Proxy1.run": 20}


def test_lambdas_are_renumbered_with_their_classes(lab):
    def program(*counts):
        return {f"main;A$$Lambda${i + 1}.run();A.lambda$main${i}()": count for i, count in enumerate(counts)}
    assert not changed(lab.diff(program(60, 400), program(0, 60, 400)))


def test_a_sum_of_different_work_joins_no_functions(lab):
    runs = [{f"A.lambda$main${i}()": 50, f"JS: /a.js:{i}:1": 50, f"py::main:/{i}/run.py": 50} for i in (1, 2)]
    assert java(lab, *runs) == {**runs[0], **runs[1]}


def test_scripts_of_one_name_in_two_checkouts(lab):
    def program(root, cart, tax):
        return {f"py::<module>:/{root}/cart/__init__.py": cart, f"py::<module>:/{root}/tax/__init__.py": tax}
    assert changed(lab.diff(program("base", 100, 300), program("head", 300, 100))) == {
        "regressions": ["py::<module>:/head/cart/__init__.py"], "improvements": ["py::<module>:/head/tax/__init__.py"]}


def test_a_trend_keeps_objects_apart_and_follows_a_renamed_one(lab):
    def recording(**counts):
        made = synth.Recording()
        for pid, (name, count) in enumerate(counts.items(), 1):
            (lab.folder / name).write_bytes(program.path.read_bytes())
            made.mmap(pid, 0x100000, program.path.stat().st_size, str(lab.folder / name))
            for _ in range(count):
                made.sample(pid, 0x100000 + program.places["a"])
        return made.write(lab.path(".data"))
    program = statics(lab, "-g")
    assert not trend(database(lab, *[recording(old=200)] * 6, *[recording(new=200)] * 6))
    assert "step" in trend(database(lab, *[recording(one=100, two=300)] * 6, *[recording(one=300, two=100)] * 6))


@pytest.mark.parametrize("paths", [("cart/speedups.so", "tax/speedups.so"), ("libtax.so.1", "libtax.so.2")])
def test_two_libraries_of_one_name(lab, paths):
    def side(root, *counts):
        made = synth.Recording()
        for pid, (path, program, count) in enumerate(zip(paths, programs, counts), 1):
            (lab.folder / root / path).parent.mkdir(parents=True, exist_ok=True)
            (lab.folder / root / path).write_bytes(program.path.read_bytes())
            made.mmap(pid, 0x100000, program.path.stat().st_size, str(lab.folder / root / path))
            for _ in range(count):
                made.sample(pid, 0x100000 + program.places["a"])
        return database(lab, *[made.write(lab.path(".data"))] * 4)
    programs = statics(lab, "-g"), statics(lab, "-g0")
    (entry,) = lab.diff(side("base", 100, 300), side("head", 300, 100))["regressions"]
    assert entry["function"] == "step" and entry["object"].endswith(paths[0])
