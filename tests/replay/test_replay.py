"""Which object and thread a sample belongs to, as processes come and go."""
import pytest
import synth
from support import imported
from synth import CONTEXT_DEFERRED, CONTEXT_KERNEL, KERNEL, Event, Recording

MB = 1 << 20
TEXT = 0xffffffff81000000


@pytest.fixture
def places(tmp_path):
    def of(recording):
        return imported(recording.write(tmp_path / "r")).rows(
            "SELECT object, offset FROM sample_frames WHERE depth = 0 ORDER BY sample_id")
    return of


def test_a_new_map_splits_an_old_one(places):
    r = Recording()
    r.mmap(1, 0x10000, 0x9000, "/old", pgoff=0x1000)
    r.mmap(1, 0x12000, 0x2000, "/new")
    for ip in 0x11fff, 0x12000, 0x14000, 0x19000:
        r.sample(1, ip)
    assert places(r) == [("/old", 0x2fff), ("/new", 0), ("/old", 0x5000), (None, None)]


def test_fork_inherits_and_exec_clears(places):
    r = Recording()
    r.mmap(1, 0x1000, 0x1000, "/parent")
    r.fork(2, 1)
    r.mmap(1, 0x5000, 0x1000, "/later")
    r.sample(2, 0x1001)
    r.sample(2, 0x5001)
    r.comm(2, "child", exec=True)
    r.sample(2, 0x1001)
    r.sample(1, 0x1001)
    assert places(r) == [("/parent", 1), (None, None), (None, None), ("/parent", 1)]


def test_threads_share_maps_and_outlive_their_leader(places):
    r = Recording()
    r.comm(1, "prog")
    r.fork(1, 1, tid=2)
    r.mmap(1, 0x1000, 0x1000, "/prog")
    r.exit(1)
    r.sample(1, 0x1001, tid=2)
    r.exit(1, tid=2)
    r.sample(1, 0x1002, tid=2)
    assert places(r) == [("/prog", 1), ("/prog", 2)]


def test_a_reused_pid_starts_afresh(places):
    r = Recording()
    r.mmap(1, 0x1000, 0x1000, "/shell")
    r.mmap(2, 0x1000, 0x1000, "/dead")
    r.exit(2)
    r.fork(2, 1)
    r.sample(2, 0x1001)
    assert places(r) == [("/shell", 1)]


def test_a_synthesized_fork_copies_nothing(places):
    r = Recording()
    r.mmap(1, 0x1000, 0x1000, "/init", time=0)
    r.fork(2, 1, synthesized=True, time=0)
    r.sample(2, 0x1001)
    assert places(r) == [(None, None)]


def test_data_maps_hide_no_code(places):
    r = Recording()
    r.mmap(1, 0x1000, 0x1000, "/data", prot=3)
    r.sample(1, 0x1001)
    assert places(r) == [(None, None)]


def test_text_on_huge_pages_keeps_its_file_but_an_unloaded_library_does_not(places):
    r = Recording()
    r.mmap(1, 2 * MB, 6 * MB, "/prog")
    r.mmap(1, 100 * MB, MB, "/lib")
    r.mmap(1, 4 * MB, 2 * MB, "//anon")
    r.mmap(1, 100 * MB, 0x4000, "//anon")
    for start, path, pgoff in (2 * MB, "/running", 0), (4 * MB, "//anon", 0), (6 * MB, "/running", 4 * MB):
        r.mmap(2, start, 2 * MB, path, pgoff=pgoff)
    r.sample(1, 5 * MB)
    r.sample(1, 100 * MB + 1)
    r.sample(2, 5 * MB)
    assert places(r) == [("/prog", 3 * MB), ("//anon", 100 * MB + 1), ("/running", 3 * MB)]


@pytest.mark.parametrize("path, step", [("/prog", 1), ("/prog", 2), ("/lib", 1)])
def test_text_in_many_pieces_on_huge_pages(places, path, step):
    """With a step of 2 there are holes between the pieces, where the anonymous code is no copy."""
    r, pages = Recording(), range(0, 512, step)
    r.mmap(1, MB, 0x1000, "/prog")
    for page in pages:
        r.mmap(1, 2 * MB + page * 0x1000, 0x1000, path, pgoff=page * 0x1000)
    r.mmap(1, 2 * MB, 2 * MB, "//anon")
    r.fork(2, 1)
    for page in range(512):
        r.sample(2, 2 * MB + page * 0x1000)
    assert places(r) == [(path, page * 0x1000) if page in pages else ("//anon", 2 * MB + page * 0x1000)
                         for page in range(512)]


def test_anonymous_code_is_no_copy_of_text_that_a_file_has_replaced(places):
    r = Recording()
    r.mmap(1, MB, MB, "/prog")
    r.mmap(1, MB, 0x1000, "/lib")
    r.mmap(1, MB, 0x2000, "//anon")
    r.sample(1, MB)
    r.sample(1, MB + 0x1000)
    assert places(r) == [("//anon", MB), ("/prog", 0x1000)]


def test_kernel_modules_and_bpf(tmp_path):
    r = Recording()
    r.kernel_mmap(TEXT + 16 * MB, MB, "/lib/modules/x/fs.ko", pgoff=0)
    r.kernel_mmap(TEXT, 2**64 - 1 - TEXT)
    for removed in 0, 1:
        r.add(17, r.pack("QIHH", TEXT + 32 * MB, 64, 1, removed) + synth.padded("bpf_prog_1_filter"))
        r.sample(0, TEXT + 32 * MB + 5, [TEXT + 16 * MB + 9, TEXT + 1], mode=KERNEL)
    db = imported(r.write(tmp_path / "r"))
    assert db.rows("SELECT comm, object, function FROM sample_frames WHERE sample_id = 1 ORDER BY depth") == [
        ("swapper", "bpf_prog_1_filter", "bpf_prog_1_filter"), ("swapper", "/lib/modules/x/fs.ko", None),
        ("swapper", "[kernel.kallsyms]", None)]
    assert db.rows("SELECT object, function FROM samples WHERE id = 2") == [("[kernel.kallsyms]", None)]


def test_rounds_are_no_barriers(tmp_path):
    r = Recording()
    r.sample(1, 0x1001, time=30)
    r.round()
    r.mmap(1, 0x1000, 0x1000, "/prog", time=20)
    r.comm(1, "before", time=10)
    r.comm(1, "after", time=40)
    r.sample(1, 0x1001, time=50)
    r.round()
    db = imported(r.write(tmp_path / "r"))
    assert db.rows("SELECT time_ns, comm, object FROM samples") == [(30, "before", "/prog"), (50, "after", "/prog")]


def test_frames_are_shared_but_addresses_are_each_processs_own(tmp_path):
    r = Recording()
    bases = [(1, 0x10000), (2, 0x70000), (2, 0x90000)]
    for pid, base in bases:
        r.mmap(pid, base, 0x1000, "/lib", pgoff=0x2000)
    for pid, base in bases:
        r.sample(pid, base + 1, [base + 0x1000])
    db = imported(r.write(tmp_path / "r"))
    assert db.rows("SELECT kind, address, offset FROM sample_frames ORDER BY sample_id, depth") == [
        row for _, base in bases for row in (("ip", base + 1, 0x2001), ("return", base + 0x1000, 0x3000))]
    assert db.value("SELECT count(DISTINCT stack_id) FROM samples WHERE id < 3") == 1


def test_deferred_callchains(tmp_path):
    r = Recording()
    for tid, cookie in (1, 5), (1, 5), (2, 6), (3, 7):
        r.sample(tid, TEXT + tid, mode=KERNEL, chain=[CONTEXT_KERNEL, TEXT + tid, CONTEXT_DEFERRED, cookie])
    r.add(22, r.words([5, 2, 0x1001, 0x1002]), pid=1)
    r.add(22, r.words([99, 1, 0x2001]), pid=2)
    db = imported(r.write(tmp_path / "r"))
    assert sorted(db.column("SELECT group_concat(printf('%s %x', kind, address & 0xffff)) FROM "
                            "(SELECT * FROM sample_frames ORDER BY depth) GROUP BY sample_id")) == [
        "ip 1,ip 1001,return 1002", "ip 1,ip 1001,return 1002", "ip 2", "ip 3"]


def test_many_dead_processes_are_forgotten_without_loss(tmp_path):
    r = Recording()
    r.comm(1, "make")
    r.mmap(1, 0x1000, 0x1000, "/make")
    for pid in range(2, 9002):
        r.fork(pid, 1, time=pid * 10**6)
        r.exit(pid)
        r.sample(pid, 0x1001)
    db = imported(r.write(tmp_path / "r"))
    assert db.rows("SELECT comm, object, count(*) FROM samples GROUP BY 1, 2") == [("make", "/make", 9000)]
    assert db.value("SELECT count(*) FROM processes WHERE parent_pid = 1 AND end_ns = start_ns + 1000") == 9000


def test_what_was_not_recorded_is_null(tmp_path):
    r = Recording(Event(sample_type=synth.PERIOD, flags=0))
    r.sample(1, 0x1001, period=3)
    assert imported(r.write(tmp_path / "r")).rows(
        "SELECT time_ns, pid, tid, comm, cpu, period, ip, object, stack_id FROM samples") == [
        (None, None, None, None, None, 3, None, None, None)]


def test_totals_count_recursion_once(tmp_path):
    data = synth.write_stacks(tmp_path / "r", {("main", "walk", "walk", "walk"): 3, ("main", "walk", "leaf"): 2,
                                               ("main",): 1}, period=10)
    assert imported(data, "--symfs", tmp_path).rows(
        "SELECT function, self_samples, self_period, total_samples, total_period FROM function_totals ORDER BY 1") == [
        ("leaf", 2, 20, 2, 20), ("main", 1, 10, 6, 60), ("walk", 3, 30, 5, 50)]
