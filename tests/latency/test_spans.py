"""Spans: from probes and from a log, `perfdata spans`, and the filters."""
import json
import random

import pytest
from scenes import PID
from scheduling import Schedule
from support import Database, compile_c, imported, perfdata, record

MS = 1000
F, G = "probe_a:f", "probe_a:g"


def schedule(folder, *names):
    return Schedule(folder, *names or ["server"], probes=[F, F + "__return", G, G + "__return"], has_clock=True,
                    switch_records=True)


def stored(db):
    return db.rows("SELECT name, tid - ?, time_ns / 1000, end_ns / 1000 FROM spans ORDER BY time_ns, tid", PID)


def rows_of(db, kind, columns, *flags):
    rows = json.loads(perfdata("spans", db.path, "--format", "json", *flags).stdout)
    return [tuple(row[column] for column in columns.split()) for row in rows if row["kind"] == kind]


def totals(db, *flags, key="function"):
    rows = json.loads(perfdata("report", db.path, "--format", "json", "--by", key, *flags).stdout)
    return {row[key]: round(row["total_period"] / 1e6) for row in rows}


@pytest.mark.parametrize("seed", range(5))
def test_probes_nest_and_recurse_in_each_thread(tmp_path, seed):
    rng, s, truth = random.Random(seed), schedule(tmp_path, "a", "b"), []
    for thread in 1, 2:
        s.span(thread, None, 5)  # of a call that began before the recording
        calls = []
        for time in range(10, 2000, 10):
            if calls and rng.random() < 0.5:
                name, start = calls.pop()
                s.span(thread, start, time, name)
                truth.append((name[-1], thread, start, time))
            else:
                calls.append((rng.choice([F, G]), time))
        for name, start in calls:
            s.span(thread, start, None, name)
    assert stored(s.imported()) == sorted(truth, key=lambda span: (span[2], span[1]))


@pytest.mark.parametrize("entry, exit", [("__start", "__done"), ("__begin", "__end"), ("__entry", "__return")])
def test_a_pair_of_usdt_probes(tmp_path, entry, exit):
    s = Schedule(tmp_path, "a", probes=[f"sdt_db:query{entry}", f"sdt_db:query{exit}"])
    s.sample(f"sdt_db:query{entry}", 10, 1, "main")
    s.sample(f"sdt_db:query{exit}", 30, 1, "main")
    assert stored(s.imported()) == [("query", 1, 10, 30)]


def test_only_a_return_probe_makes_a_pair_in_any_group(tmp_path):
    s = Schedule(tmp_path, "a", probes=["mine:f", "mine:f__return", "irq:softirq_entry", "irq:softirq_exit"])
    s.span(1, 10, 30, "mine:f")
    s.sample("irq:softirq_entry", 40, 1, "main")
    s.sample("irq:softirq_exit", 50, 1, "main")
    assert stored(s.imported()) == [("f", 1, 10, 30)]


def test_a_span_across_lost_records_is_left_out(tmp_path):
    s = schedule(tmp_path)
    s.span(1, 10, 20)
    s.run(25, 1)
    s.span(1, 30, 90)
    s.lose(60)
    db = s.imported()
    assert stored(db) == [("f", 1, 10, 20)]
    assert db.rows("SELECT reason, count FROM health WHERE problem = 'missing-spans'") == [("lost", 1)]


def requests(folder):
    """200 of 2 ms, with 1 ms between. One also rehashes for 30 ms, and one waits 20 ms for a lock."""
    s, now = schedule(folder, "server", "holder"), MS
    for number in range(200):
        start, now = now, now + 2 * MS
        s.work(1, start, now, "main f parse spin")
        if number == 50:
            s.work(1, now, now + 30 * MS, "main f rehash spin")
            now += 30 * MS
        if number == 150:
            s.wait(1, now, now + 20 * MS - 1, "main f save_locked pthread_mutex_lock", waker=2)
            s.work(2, now, now + 20 * MS, "main flush")
            now += 20 * MS
        s.span(1, start, now)
        s.work(1, now, now + MS, "main tidy")
        now += MS
    return s.imported()


def test_the_report(tmp_path):
    db = requests(tmp_path)
    assert rows_of(db, "total", "name count total_ns p50_ns p99_ns max_ns") == [("f", 200, 450e6, 2e6, 2e6, 32e6)]
    assert rows_of(db, "histogram", "from_ns to_ns count") == [
        (2e6, 5e6, 198), (5e6, 10e6, 0), (10e6, 20e6, 0), (20e6, 50e6, 2)]
    assert [(*row[:2], round(row[2] / 1e6), round(row[3] / 1e6))
            for row in rows_of(db, "excess", "function state duration_ns typical_ns")] == [
        (None, None, 27, 2), ("rehash", "running", 15, 0), ("save_locked", "blocked", 10, 0)]
    assert rows_of(db, "worst", "duration_ns at_ns tid stack", "--worst", "2") == [
        (32e6, 150e6, PID + 1, "rehash < f < main"), (22e6, 480e6, PID + 1, "save_locked < f < main")]
    assert rows_of(db, "excess", "count", "--slowest", "5")[0] == (10,)
    assert rows_of(db, "total", "count", "--from", "0.2") == [(143,)]
    text = perfdata("spans", db.path).stdout
    assert "f: 200 spans, 450 ms in all" in text and "blocked in save_locked < f < main" in text
    assert "no span passes" in perfdata("spans", db.path, "--comm", "holder").stderr


def test_the_filters_and_the_key(tmp_path):
    db = requests(tmp_path)
    assert totals(db, "--event", "cpu-clock", "--span", "f") == dict(main=430, f=430, spin=430, parse=400, rehash=30)
    assert totals(db, "--event", "cpu-clock", "--slowest", "0.5") == dict(main=32, f=32, spin=32, parse=2, rehash=30)
    assert totals(db, "--event", "cpu-clock", key="span") == {"f": 430, "[no span]": 220}
    assert totals(db, "--event", "wall", "--slowest", "1", key="comm") == {"server": 54}
    assert totals(db, "--event", "elapsed", "--span", "f*", "--slowest", "1", key="comm") == dict(server=32, holder=22)
    assert "no span is called 'h'; there are f" in perfdata("report", db.path, "--span", "h", status=2).stderr
    assert "--slowest" in perfdata("report", db.path, "--slowest", "101", status=2).stderr


def test_a_sample_that_made_a_short_span_slow_counts_for_that_span_alone(tmp_path):
    s = schedule(tmp_path)
    for number in range(1, 1001):
        s.span(1, number * 100, number * 100 + (10 if number % 20 == 0 else 2))
        if number % 20 == 0:
            s.run(number * 100 + 5, 1, "main f get")
    s.span(1, 200 * MS, 250 * MS)
    s.work(1, 200 * MS, 250 * MS, "main f keys next")
    s.wait(1, 260 * MS, 261 * MS, "main poll")
    db = s.imported()
    assert rows_of(db, "excess", "stack", "--slowest", "5")[1:] == [("next < keys < f < main",)]
    assert totals(db, "--event", "elapsed", "--slowest", "5")["keys"] == 50
    assert "--event elapsed allows" in perfdata("report", db.path, "--event", "cpu-clock", "--slowest", "5").stderr


def test_they_are_markers_in_firefox(tmp_path):
    perfdata("export", requests(tmp_path).path, "--format", "firefox", "--slowest", "1", "-o", tmp_path / "a.json")
    markers = json.loads((tmp_path / "a.json").read_text())["threads"][0]["markers"]
    assert [end - start for data, start, end in zip(markers["data"], markers["startTime"], markers["endTime"])
            if data["type"] == "Span"] == [32, 22]


def test_they_follow_their_recording_through_a_history(tmp_path):
    one = requests(tmp_path)
    db = imported(one.path, one.path, output=tmp_path / "two")
    perfdata("remove", db.path, "--recording", "1")
    assert stored(db) == stored(one) and rows_of(db, "total", "count") == [(200,)]


def logged(folder, text, has_clock=True, status=0):
    s = Schedule(folder, "server", has_clock=has_clock)
    s.work(1, 10 * MS, 20 * MS)
    (folder / "log").write_bytes(text.encode() if isinstance(text, str) else text)
    result = perfdata("import", *s.written(), "--spans", folder / "log", "-o", folder / "r.db", status=status)
    return result.stderr if status else Database(folder / "r.db")


TID = PID + 1
CLEAN = f"name,tid,start_ns,end_ns\nget,{TID},11000000,12000000\nset é,{TID},13000000,15000000\n"


@pytest.mark.parametrize("text", [
    CLEAN, CLEAN.replace(",", ";"), CLEAN.replace(",", "\t"), CLEAN.replace("\n", "\r\n"), CLEAN.replace("\n", "\r"),
    CLEAN.encode("utf-8-sig"), CLEAN.encode("utf-16"), CLEAN.rstrip(), CLEAN.replace(",", ", "),
    "Requests, Monday\n\n" + CLEAN.replace("\n", "\n,,,\n\n"), CLEAN.replace("000000", "000000.0"),
    CLEAN.replace(",", ";").replace("000000", ".000.000"),
    f'End (ns),Status,TID,"Name",START_NS\n15000000,"a,b",{TID},"set é",13000000\n12000000,,{TID},get,11000000\n'])
def test_a_log_as_people_save_it(tmp_path, text):
    assert stored(logged(tmp_path, text)) == [("get", 1, 11000, 12000), ("set é", 1, 13000, 15000)]


@pytest.mark.parametrize("text, words", [
    (CLEAN.replace("15000000", "2000000"), "line 3: the span ends 11000000 ns before it starts"),
    (CLEAN.replace("000000", "000"), "line 2: the time 11000 looks like microseconds"),
    (CLEAN.replace(",1", ",179000000001"), "looks like nanoseconds since 1970"),
    (CLEAN.replace("11000000", "1.1E+07"), "line 2: start_ns is '1.1E+07', which a spreadsheet has rounded"),
    (CLEAN.replace(",12000000", ""), "line 2: end_ns is empty"),
    (CLEAN.replace(str(TID), "7"), "line 2: the recording has no thread 7"),
    (CLEAN.replace("end_ns", "length"), "has no column end_ns"), ("", "has no header"), ("a\0b", "is not text")])
def test_a_bad_log_is_refused_with_its_cause(tmp_path, text, words):
    assert words in logged(tmp_path, text, status=2)
    assert not (tmp_path / "r.db").exists()


def test_a_log_needs_a_recording_with_a_clock(tmp_path):
    assert "record with -k mono" in logged(tmp_path, CLEAN, has_clock=False, status=2)


def test_a_damaged_log_never_crashes(tmp_path):
    logged(tmp_path, CLEAN)
    rng, statuses = random.Random(1), set()
    for _ in range(40):
        text = bytearray(CLEAN.encode())
        for _ in range(rng.randrange(1, 4)):
            text[rng.randrange(len(text))] = rng.choice(b'",;\r\n9 .\xff')
        (tmp_path / "log").write_bytes(text)
        statuses.add(perfdata("spans", tmp_path / "r", "--spans", tmp_path / "log", status=None).returncode)
    assert statuses == {0, 2}


def test_a_million(tmp_path):
    db = logged(tmp_path, "name,tid,start_ns,end_ns\n" + "".join(
        f"get,{TID},{11000000 + 8 * number},{11000000 + 8 * number + number % 7}\n" for number in range(10**6)))
    assert rows_of(db, "total", "count p50_ns max_ns") == [(10**6, 3, 6)]


def test_a_recording_without_spans_says_how_to_get_them(tmp_path):
    s = Schedule(tmp_path, "a")
    s.run(1, 1)
    db = s.imported()
    assert "goes with a recording" in perfdata("spans", db.path, "--spans", "log", status=2).stderr
    for words in ["spans"], ["report", "--span", "f"], ["report", "--slowest", "1"], ["report", "--by", "span"]:
        assert "record --span" in perfdata(*words, db.path, status=2).stderr


SERVER = """#define _GNU_SOURCE
#include <stdio.h>
#include <time.h>
#include <unistd.h>
static long read_clock(int clock) {
    struct timespec t;
    clock_gettime(clock, &t);
    return t.tv_sec * 1000000000L + t.tv_nsec;
}
__attribute__((noipa)) void spin(long us) {
    for (long end = read_clock(CLOCK_THREAD_CPUTIME_ID) + us * 1000; read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (volatile int i = 0; i < 9999; i++);
}
__attribute__((noipa)) void parse(void) { spin(1000); }
__attribute__((noipa)) void rehash(void) { spin(400000); }
int main(int argc, char **argv) {
    FILE *log = fopen(argv[1], "w");
    fputs("name,tid,start_ns,end_ns\\n", log);
    for (int i = 0; i < 100; i++) {
        long start = read_clock(CLOCK_MONOTONIC);
        parse();
        if (i == 50) rehash();
        fprintf(log, "request,%d,%ld,%ld\\n", gettid(), start, read_clock(CLOCK_MONOTONIC));
    }
}
"""


def test_a_real_log(tmp_path):
    program = compile_c(tmp_path / "server", SERVER, "-O1")
    recording = record(tmp_path / "r", ["-k", "mono", "-e", "cpu-clock", "-F", "999", "--call-graph=dwarf,2048"],
                       program, tmp_path / "log")
    db = imported(recording, "--spans", tmp_path / "log")
    assert rows_of(db, "total", "count") == [(100,)]
    assert ("rehash", "running") in rows_of(db, "excess", "function state")
