"""`perfdata export` and `perfdata script`, checked by the programs that read them."""
import collections
import json
import os
import re
import resource

import profiles
import pytest
from profiles import BUILD_ID, HOSTILE_TEXT, MS
from readers import Browser, ask_firefox, npm_file, pprof
from support import compile_c, perfdata, record, run


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    return profiles.native(tmp_path_factory.mktemp("native"))


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    return profiles.hostile(tmp_path_factory.mktemp("hostile"))


@pytest.fixture(scope="module")
def speedscope():
    """Opens a file, and returns the total and self cost that the sandwich view shows for each name."""
    page = npm_file("speedscope/dist/release/index.html")

    def read(path):
        browser.open(page.as_uri())
        browser("setInputFiles", "input[type=file]", str(path))
        browser("waitForFunction", "document.title.endsWith(' - speedscope')")
        browser("keyboard.press", "3")
        browser("waitForFunction", "!!document.querySelector('td > div')")
        return {name: (total, own) for total, own, name in browser.cells("tr:has(td > div)")}

    with Browser() as browser:
        yield read


def export(database, name, folder, *flags):
    perfdata("export", database, "--format", name, "-o", folder / f"profile.{name}", *flags)
    return folder / f"profile.{name}"


def test_folded(native):
    assert sorted(perfdata("export", native, "--format", "folded").stdout.splitlines()) == [
        f"app;main;work {2 * MS}", f"app;main;work;mix {5 * MS}", f"helper;main;work;sys_read {2 * MS}", f"vm;hot {MS}"]
    assert perfdata("export", native, "--format", "folded", "--event", "page-faults").stdout == "app;main 7\n"


def test_flamegraph_pl_reads_folded_stacks(native, tmp_path):
    script = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
    if not os.path.exists(script):
        pytest.skip("libdevel-nytprof-perl, which has flamegraph.pl, is not installed")
    graph = run("perl", script, export(native, "folded", tmp_path)).stdout
    titles = re.findall(r"<title>(\S+) \(([\d,]+) samples", graph)
    assert {("all", "10,000,000"), ("app", "7,000,000"), ("mix", "5,000,000"), ("sys_read", "2,000,000")} <= set(titles)


def test_names_cannot_break_lines_or_fields(hostile):
    stacks = [line.rsplit(" ", 1)[0].split(";")
              for line in perfdata("export", hostile, "--format", "folded", text=False).stdout.decode().splitlines()]
    assert {(comm, caller) for comm, caller, _ in stacks} == {(r"<b>\x3b\x0a\xff\x1b", "main")}
    assert {leaf for *_, leaf in stacks} ^ set(HOSTILE_TEXT) == {
        "a;b", r"a\x3bb", "\x1b[31mred\x07", r"\x1b[31mred\x07"}
    text = perfdata("script", hostile, text=False).stdout.decode()
    assert "\x1b" not in text and [len(sample.split("\n")) for sample in text.split("\n\n")] == [3] * 8 + [1]


def test_pprof(native, tmp_path):
    profile = export(native, "pprof", tmp_path)
    assert profile.read_bytes()[:2] == b"\x1f\x8b"

    def top(*flags):
        rows = [line.split(None, 5) for line in pprof("-top", *flags, profile).split("cum%\n")[1].splitlines()]
        return {row[5]: (row[0], row[3]) for row in rows}

    assert top() == {"mix (inline)": ("5ms", "5ms"), "work": ("2ms", "9ms"), "sys_read": ("2ms", "2ms"),
                     "hot": ("1ms", "1ms"), "main": ("0", "9ms")}
    assert top("-lines", "-sample_index=samples")[f"work {native.parent}/app.c:7"] == ("0", "5")
    assert top("-tagfocus=comm=helper")["main"] == ("0", "2ms")
    assert pprof("-top", profile).startswith("File: app\n")
    raw = pprof("-raw", profile)
    assert f"/app {BUILD_ID}" in raw and "pid:[10] tid:[11]" in raw


def test_pprof_keeps_names(hostile, tmp_path):
    raw = pprof("-raw", export(hostile, "pprof", tmp_path))
    assert all(f" {name} :0 " in raw for name in HOSTILE_TEXT)


def test_speedscope(native, speedscope, tmp_path):
    profile = export(native, "speedscope", tmp_path)
    assert [thread["name"] for thread in json.loads(profile.read_bytes())["profiles"]] == [
        "app 10/10", "helper 10/11", "vm 20/20"]
    assert speedscope(profile) == {"main": ("7.00ms (100%)", "0.00ns (<0.01%)"),
                                   "work": ("7.00ms (100%)", "2.00ms (29%)"),
                                   "mix": ("5.00ms (71%)", "5.00ms (71%)")}


def test_speedscope_keeps_names(hostile, speedscope, tmp_path):
    assert set(speedscope(export(hostile, "speedscope", tmp_path))) == {"main", *HOSTILE_TEXT}


def test_speedscope_reads_folded_stacks(native, speedscope, tmp_path):
    assert speedscope(export(native, "folded", tmp_path))["work"] == ("9,000,000 (90%)", "2,000,000 (20%)")


def test_speedscope_reads_script(native, speedscope, tmp_path):
    perfdata("script", native, "--event", "cpu-clock", "--tid", 10, "-o", tmp_path / "script.txt")
    assert {name: total.split()[-1] for name, (total, _) in speedscope(tmp_path / "script.txt").items()} == {
        "main": "(100%)", "work": "(100%)", "mix": "(75%)"}  # it weighs the first and last samples by half


def firefox_functions(profile, folder):
    """The total and self cost that the Firefox Profiler gives each function of the costliest thread."""
    answer = ask_firefox(profile, folder, "thread", "functions")
    return {row["name"]: (row["totalSamples"], row["selfSamples"]) for row in answer["functions"]}


def test_firefox(native, tmp_path):
    profile = export(native, "firefox", tmp_path)
    assert firefox_functions(profile, tmp_path) == {"main": (7, 0), "work": (7, 2), "mix": (5, 5)}
    app, helper, vm = json.loads(profile.read_bytes())["threads"]
    assert helper["samples"]["time"] == [7, 8] and helper["frameTable"]["category"] == [0, 0, 1]
    assert app["frameTable"]["inlineDepth"][:4] == [0, 0, 1, 0] and app["frameTable"]["line"][:4] == [10, 7, 3, 6]
    assert [app["stringArray"][name] for name in app["markers"]["name"]] == ["page-faults:u"]


def test_firefox_knows_what_a_function_was_inlined_into(native, tmp_path):
    profile = export(native, "firefox", tmp_path)
    main, = ask_firefox(profile, tmp_path, "thread", "samples-top-down")["regularCallTree"]["children"]
    work, = main["children"]
    assert "inlineStatus" not in work and [(mix["name"], mix["inlineStatus"]) for mix in work["children"]] == [
        ("mix", "inlined")]
    # Its command line does not name the outer function. That is the first symbol of a library and an address.
    first, outer = {}, {}
    for thread in json.loads(profile.read_bytes())["threads"]:
        symbols, frames, texts = thread["nativeSymbols"], thread["frameTable"], thread["stringArray"]
        names = [first.setdefault((library, address), texts[name])
                 for library, address, name in zip(symbols["libIndex"], symbols["address"], symbols["name"])]
        outer |= {texts[thread["funcTable"]["name"][function]]: names[symbol]
                  for function, symbol in zip(frames["func"], frames["nativeSymbol"])}
    assert outer == {"main": "main", "work": "work", "mix": "work", "sys_read": "sys_read", "hot": "hot"}


def test_firefox_keeps_names(hostile, tmp_path):
    assert set(firefox_functions(export(hostile, "firefox", tmp_path), tmp_path)) == {"main", *HOSTILE_TEXT}


def test_script_prints_every_event_unless_told(native):
    def events(*flags):
        return collections.Counter(re.findall(r"^\S.* (\S+): $", perfdata("script", native, *flags).stdout, re.M))

    assert events() == {"cpu-clock:ppp": 10, "page-faults:u": 1}
    assert events("--event", "page-faults") == {"page-faults:u": 1}
    assert re.match(r"app    10/10    \[000\]     1.000000:    1000000 cpu-clock:ppp: \n"
                    r"\t +(\w+) mix\+(0x\w+) \(inlined\)\n\t +\1 work\+\2 \(/app\)\n\t +\w+ main\+0x\w+ \(/app\)\n\n",
                    perfdata("script", native).stdout)


def test_script_equals_perfs(tmp_path):
    program = compile_c(tmp_path / "spin", profiles.SPIN, "-O0")
    recording = record(tmp_path / "spin.data", ["-e", "cpu-clock:u", "-g", "--sample-cpu"], program)

    def lines(text):
        """perf and we may know different names for the C library's functions."""
        return [line for line in text.splitlines()
                if not line.startswith("\t") or re.search(r" (main|light|heavy)\+", line)]

    ours = lines(perfdata("script", recording, "--no-inline").stdout)
    assert len(ours) > 40 and ours == lines(run("perf", "script", "-i", recording, "-F", "+pid", "--no-inline").stdout)


@pytest.mark.parametrize("value", ["NULL", "-9223372036854775808", "9223372036854775807", "x'ff00fe'"])
def test_odd_values_in_a_database_still_give_valid_files(tmp_path, value):
    database = profiles.from_stacks(tmp_path)
    columns = {"_recordings": "label path first_time_ns wall_offset_ns", "_events": "name unit", "_functions": "name",
               "_objects": "path kind build_id", "_frames": "kind offset address", "_locations": "line",
               "_tasks": "pid tid comm", "_samples": "time_ns cpu period"}
    profiles.damage(database, "".join(f"UPDATE {table} SET {column} = {value};"
                                      for table in columns for column in columns[table].split()))
    assert len(json.loads(export(database, "firefox", tmp_path).read_bytes())["threads"][0]["samples"]["stack"]) == 10
    assert len(json.loads(export(database, "speedscope", tmp_path).read_bytes())["profiles"][0]["samples"]) == 4
    assert perfdata("script", database, text=False).stdout.decode().count("\n\n") == 10


def test_an_output_never_replaces_samples(native, tmp_path):
    (tmp_path / "link").symlink_to(native)
    for target in native, native.with_suffix(""), tmp_path / "link":
        before = target.read_bytes()
        assert "give -o another name" in perfdata("script", native, "-o", target, status=2).stderr
        assert target.read_bytes() == before


def test_a_failure_keeps_the_old_output(native, tmp_path):
    def limit_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    output = tmp_path / "out"
    output.write_text("old")
    assert "File too large" in perfdata("script", native, "-o", output, status=2, preexec_fn=limit_size).stderr
    assert "no sample passes" in perfdata("flamegraph", native, "-o", output, "--pid", 1, status=2).stderr
    assert "No space left" in perfdata("script", native, "-o", "/dev/full", status=2).stderr
    assert output.read_text() == "old" and os.listdir(tmp_path) == ["out"]


@pytest.mark.parametrize("mode", [0o600, 0o644])
def test_an_output_is_as_private_as_the_input(tmp_path, mode):
    database = profiles.from_stacks(tmp_path)
    database.chmod(mode)
    perfdata("script", database, "-o", tmp_path / "out", umask=0o022)
    assert (tmp_path / "out").stat().st_mode & 0o777 == mode
