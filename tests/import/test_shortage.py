"""Short of memory or descriptors, a command does all its work, or ends with status 2 and says why."""
import os
import random
import resource
import shutil

import pytest

import synth
from diffing import Lab
from images import CHAIN, CHAIN_PLACES, PID, build, by_id, dwarf_event, places, split_debug, words
from stored import first_release_history, public_rows
from support import BUILD, DATA, IS_32_BIT, PERFDATA, Database, compile_c, imported, perfdata, run

# Fails the allocation whose number is in $FAIL_AT. Without that it prints how many there were.
FAILING_MALLOC = r"""
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
static long count, fail_at;
__attribute__((constructor)) static void start(void) { count = 0; fail_at = atol(getenv("FAIL_AT") ?: "0"); }
__attribute__((destructor)) static void end(void) { if (!fail_at) fprintf(stderr, "%ld\n", count); }
static int fails(void) { return ++count == fail_at && (errno = ENOMEM); }
void *malloc(size_t size) { return fails() ? NULL : __libc_malloc(size); }
void *calloc(size_t n, size_t size) { return fails() ? NULL : __libc_calloc(n, size); }
void *realloc(void *old, size_t size) { return fails() ? NULL : __libc_realloc(old, size); }
"""
TRIES = int(os.environ.get("PERFDATA_TRIES", 120))


@pytest.fixture
def unsanitized():
    if b"san_init" in PERFDATA.read_bytes():
        pytest.skip("a sanitizer has its own allocator")


@pytest.fixture
def recording(tmp_path):
    """Four copies of a program with a compressed debug file, each with a stack to unwind."""
    image, made = build(tmp_path / "prog", CHAIN, "-gz=zlib"), synth.Recording(dwarf_event())
    split_debug(image, by_id(tmp_path / "d", image.build_id, ".debug"))
    for number in range(4):
        image.bias += 1 << 24
        image.map(made, shutil.copy(image.path, tmp_path / f"copy{number}"))
        made.sample(PID, image["in_inner"], chain=[], regs=[0] * 7 + [0x7000, image["in_inner"]] + [0] * 11,
                    abi=1 if IS_32_BIT else 2, stack=words(image.end("_start") - 1, 0))
    return made.write(tmp_path / "r")


def check_import(recording, *flags, cause="memory", **options):
    db = recording.with_name("db")
    db.unlink(missing_ok=True)
    result = perfdata("import", recording, "-o", db, "--debug-dir", recording.with_name("d"), *flags, status=None,
                      **options)
    if result.returncode:
        assert result.returncode == 2 and cause in result.stderr, result.stderr
    else:
        assert places(Database(db)) == 4 * [*CHAIN_PLACES, ("_start", None)]
    return result


def limit(kind, value):
    return lambda: resource.setrlimit(kind, (value, value))


def test_few_descriptors(recording):
    results = [check_import(recording, cause="files", preexec_fn=limit(resource.RLIMIT_NOFILE, count))
               for count in range(4, 24)]
    assert {result.returncode for result in results} == {0, 2}


def test_little_address_space(unsanitized, recording):
    sizes = [size << 18 for size in range(16, 200)] + [1 << 30]
    loads = [size for size in sizes[::8]
             if perfdata("--version", status=None, preexec_fn=limit(resource.RLIMIT_AS, size)).returncode == 0]
    results = [check_import(recording, preexec_fn=limit(resource.RLIMIT_AS, size))
               for size in sizes if size >= loads[0]]
    assert results[-1].returncode == 0


def failures(tmp_path, attempt):
    """Runs `attempt` once with no failure, and returns that with environments that each fail one allocation."""
    environment = {**os.environ, "LD_PRELOAD": str(compile_c(tmp_path / "m.so", FAILING_MALLOC, "-shared", "-fPIC"))}
    whole = attempt(environment)
    count = int(whole.stderr.split()[-1])
    chosen = random.Random(os.environ.get("PERFDATA_SEED", 1)).sample(range(1, count), min(TRIES, count - 1))
    return whole, [{**environment, "FAIL_AT": str(number)} for number in chosen]


def test_any_allocation_of_an_import(unsanitized, tmp_path, recording):
    def attempt(environment):
        return check_import(recording, "--jobs", "1", env=environment)
    assert 2 in {attempt(environment).returncode for environment in failures(tmp_path, attempt)[1]}


def assert_whole_or_refused(tmp_path, *command):
    def attempt(environment):
        return run(*command, status=None, env=environment)
    whole, environments = failures(tmp_path, attempt)
    assert whole.returncode == 0 and whole.stdout
    for environment in environments:
        result = attempt(environment)
        assert (result.returncode, result.stdout) == (0, whole.stdout) or (
            result.returncode == 2 and "memory" in result.stderr), (environment["FAIL_AT"], result.stderr)


@pytest.mark.parametrize("command", [
    ["report"], ["export", "--format", "firefox", "-o", "-"], ["diff", "--format", "json"], ["flamegraph", "-o", "-"],
    ["list"], ["script", "--sum", "--below", "parse", "--where", "id % 2"],
    ["report", "--top-down", "--hide", "draw", "--fold", "*", "--my-code", "--merge-templates", "--split-unnamed"]],
    ids=lambda command: "".join(command[:2]))
def test_any_allocation_of_a_reader(unsanitized, tmp_path, command):
    db = Lab(tmp_path).side({"main;parse": 30, "main;draw": 20}, runs=2)
    assert_whole_or_refused(tmp_path, PERFDATA, *command, *[db] * (1 + (command[0] == "diff")))


@pytest.mark.parametrize("format", ["json", "html"])
def test_any_allocation_of_a_trend(unsanitized, tmp_path, format):
    lab = Lab(tmp_path)
    db = lab.database(*(lab.recording({"main;parse": 30, "main;draw": count}) for count in [20] * 5 + [200] * 5))
    assert_whole_or_refused(tmp_path, PERFDATA, "trend", db, "--format", format)


def test_any_allocation_of_annotate(unsanitized, tmp_path, recording):
    db = imported(recording, "--debug-dir", tmp_path / "d", "--with-source")
    assert_whole_or_refused(tmp_path, PERFDATA, "annotate", db.path, "*")


def test_any_allocation_of_a_cursor(unsanitized, tmp_path):
    assert_whole_or_refused(tmp_path, BUILD / "tests" / "api" / "samples", "cursor", DATA / "format-1.db", "cpu-clock")


def test_any_allocation_of_a_stream(unsanitized, tmp_path, recording):
    assert_whole_or_refused(tmp_path, BUILD / "tests" / "api" / "samples", "stream", recording, tmp_path / "d")


@pytest.mark.parametrize("words", [
    "symbolize DB --debug-dir d --jobs 1", "remove DB --recording 1", "reduce DB --keep 1",
    "relabel DB --recording 1 --label new",
    "import OLD --append -o DB --jobs 1", "relabel OLD --recording 1 --label new"])
def test_any_allocation_of_a_change(unsanitized, tmp_path, recording, words):
    """The database ends up as it was, or as it should be."""
    sources = {"DB": imported(recording, recording).path, "OLD": first_release_history(tmp_path)}
    changed = "DB" if "DB" in words else "OLD"
    before = sources[changed].read_bytes()

    def attempt(environment):
        sources[changed].write_bytes(before)
        os.utime(sources[changed], (10**9, 10**9))  # which dates a recording of format 1
        return perfdata(*(sources.get(word, word) for word in words.split()), status=None, env=environment,
                        cwd=tmp_path)
    old = public_rows(sources[changed])
    whole, environments = failures(tmp_path, attempt)
    new = public_rows(sources[changed])
    assert whole.returncode == 0 and new != old
    for environment in environments[:TRIES // 3]:
        result = attempt(environment)
        assert result.returncode == 0 or (result.returncode == 2 and "memory" in result.stderr), result.stderr
        done = result.returncode == 0 or "repeat" in result.stderr
        assert public_rows(sources[changed]) == (new if done else old), (environment["FAIL_AT"], result.stderr)
