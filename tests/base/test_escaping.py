"""Every output hides the same characters, and the caller's locale changes none."""
import json
import os

import pytest
from diffing import Lab
from support import compile_c, need, perfdata, run

HIDDEN = "\x1b\x7f\x9b\u202e\u2066\u2028\ufffe"
NAME = f"a{HIDDEN}é"
SPELLED = "a" + "".join(f"\\x{byte:02x}" for byte in HIDDEN.encode()) + "é"


@pytest.fixture(scope="module")
def sides(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("escaping"))
    return lab.side({f"main;{NAME}": 200}, noise=0), lab.side({f"main;{NAME}": 400}, noise=0)


def output(sides, command):
    name, *flags = command.split(",")
    inputs = sides if name == "diff" else sides[:1]
    text = perfdata(name, *inputs, *flags, status=int(name == "diff"), errors="strict").stdout
    assert not set(text) & set(HIDDEN)
    return text


@pytest.mark.parametrize("command", [
    "report", "script", "query,SELECT function FROM samples", "export,--format,folded,-o,-",
    "diff", "diff,--format,markdown", "diff,--format,html"])
def test_text_spells_them_out(sides, command):
    assert SPELLED in output(sides, command)


@pytest.mark.parametrize("command", [
    "query,--format,json,SELECT function FROM samples", "report,--format,json", "diff,--format,json",
    "export,--format,speedscope,-o,-", "export,--format,firefox,-o,-"])
def test_json_keeps_their_values(sides, command):
    assert json.dumps(NAME) in json.dumps(json.loads(output(sides, command)))


def test_flame_graphs_spell_them_out(tmp_path, sides):
    perfdata("flamegraph", sides[0], "-o", tmp_path / "a.svg")
    assert SPELLED in (tmp_path / "a.svg").read_text()
    assert json.dumps(SPELLED, ensure_ascii=False) in output(sides, "flamegraph,-o,-")


def test_a_locale_with_a_decimal_comma(tmp_path, sides):
    need("localedef")
    run("localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de", status=None)
    if not (tmp_path / "de/LC_NUMERIC").exists():
        pytest.skip("the sources of locales are not installed")
    setter = compile_c(tmp_path / "setter.so", """#include <locale.h>
    #include <stdlib.h>
    __attribute__((constructor)) static void set(void) { if (!setlocale(LC_ALL, "de")) abort(); }
    """, "-shared", "-fPIC")
    environment = {**os.environ, "LOCPATH": str(tmp_path), "LD_PRELOAD": str(setter),
                   "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0"}
    for command in (["diff", *sides, "--format", "json"], ["diff", *sides, "--format", "html"],
                    ["diff", *sides], ["export", sides[0], "--format", "firefox", "-o", "-"]):
        plain, german = (perfdata(*command, status=None, env=env).stdout for env in (None, environment))
        assert plain and german == plain
