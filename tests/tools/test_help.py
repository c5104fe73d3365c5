"""The help, and the completion that is read from it and from profiles."""
import re
import shutil

import pytest
from support import DATA, PERFDATA, ROOT, imported, perfdata, run

COMMANDS = sorted(re.findall(r'struct command \w+_command = \{\s*"(\w+)"', "".join(
    path.read_text() for path in (ROOT / "tools").glob("*.c"))))


def complete(line, **options):
    """As bash calls it: its own current word starts after a blank, an = or a colon."""
    script = 'source "$0"; COMP_LINE=$1; COMP_POINT=${#1}; _perfdata "$2" "$3"; printf "%s\\n" "${COMPREPLY[@]}"'
    return run("bash", "-c", script, ROOT / "completion/perfdata", f"perfdata {line}", PERFDATA,
               re.split("[ =:]", line)[-1], **options).stdout.split("\n")[:-1]


def flags_of(command):
    """Each flag's argument, and its letter."""
    return {flag: (argument, letter) for letter, flag, argument in re.findall(
        r"^  (?:-(\S),|   ) (--[a-z-]+)(\S*)", perfdata(command, "--help").stdout, re.M)}


def test_every_command_is_in_one_group():
    groups = re.findall(r"^[A-Z].*:\n((?:  .*\n)+)", perfdata("--help").stdout, re.M)
    assert sorted(re.findall(r"^  (\w+)", "".join(groups), re.M)) == COMMANDS and len(groups) > 3
    assert sorted(re.search(r"^COMMANDS = (.*?)\n(?!\t)", (ROOT / "Makefile.am").read_text(), re.S | re.M)[1].replace(
        "\\", "").split()) == COMMANDS


def test_mistakes_and_the_version():
    assert re.fullmatch(r"perfdata \d+\.\d+\.\d+\n", perfdata("--version").stdout)
    assert "not a command" in perfdata("reprot", status=2).stderr
    assert "unrecognized option" in perfdata("import", "--nothing", status=2).stderr


def test_a_flag_is_alike_in_every_command():
    forms = {}
    for command in COMMANDS:
        for flag, form in flags_of(command).items():
            forms.setdefault(flag, set()).add(form)
    assert len(forms) > 80 and all(len({letter for _, letter in found}) == 1 for found in forms.values())
    assert {flag for flag, found in forms.items() if len(found) > 1} == {
        "--base", "--head", "--min-change", "--output", "--span", "--tag"}


def test_commands_complete():
    assert sorted(complete("")) == ["--help", "--version", *COMMANDS] and complete("ann") == ["annotate"]


@pytest.mark.parametrize("command", COMMANDS)
def test_flags_and_their_choices_complete(command, tmp_path):
    flags = flags_of(command)
    assert set(complete(f"{command} --")) == set(flags)
    for flag in flags.keys() & {"--format", "--unwind", "--sort", "--syntax", "--for"}:
        refusal = perfdata(command, flag, "?", status=2, cwd=tmp_path).stderr.split("; use ")[1]
        assert complete(f"{command} {flag} ") == re.split(", | or ", refusal.strip())


def test_names_complete(tmp_path):
    shutil.copy(DATA / "demo.data", tmp_path / "perf.data")
    (tmp_path / "other").write_text("main;ns::parse 1\nmain;ns::print 1\nmain;`touch pwned` 1\n")
    imported(DATA / "demo.data", "--debug-dir", DATA, "--label", "old", output=tmp_path / "a b.db")
    for line, expected in {
            "report --event ": ["cpu-clock:u"], "report --event=cpu-clock:": ["u"], "view --comm d": ["demo"],
            r"report a\ b.db --below ": ["_start", "fibonacci", "generate", "insert", "main", "next_random", "sort"],
            r"annotate a\ b.db --all in": ["insert"], r"diff a\ b.db --base-label=": ["old"],
            r"flamegraph -o a\ b.db other --hide ns::p": ["parse", "print"], "annotate --source-dir ": [],
            "report --by sy": ["symbol"], "diff --by=comm,t": ["comm\\,thread", "comm\\,time"],
            "report other --calls `": [r"\`touch\ pwned\`"], "report oth": []}.items():
        assert complete(line, cwd=tmp_path) == (expected or [""]), line
    assert not (tmp_path / "pwned").exists()
