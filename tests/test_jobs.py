"""The number of threads changes nothing. Run under ThreadSanitizer too."""
import random

from support import DATA, compile_c, imported, run
from synth import KERNEL, Recording


def test_any_number_of_jobs_gives_the_same_database(tmp_path):
    draw, r, places = random.Random(1), Recording(), []
    source = "".join(f"static inline int in{i}(int x) {{ return x * x + {i}; }}\n"
                     f"int f{i}(int x) {{ return in{i}(x) ^ in{i}(x + 1); }}\n" for i in range(100))
    for index in range(5):
        library = compile_c(tmp_path / f"lib{index}.so", source, "-O2", "-shared", "-fPIC", "-gz")
        r.mmap(1, (index + 1) << 24, 1 << 20, str(library))
        places += [((index + 1) << 24) + int(line.split()[0], 16) + 4
                   for line in run("nm", library).stdout.splitlines() if " T f" in line]
    (tmp_path / "kallsyms").write_text("ffffffff81000000 T _text\nffffffff81000100 T work\nffffffff81000200 T _etext\n")
    r.kernel_mmap(0xffffffff81000000, 0x200)
    for count in range(20000):
        leaf, *callers = draw.choices(places[:count // 20 + 1], k=draw.randint(1, 8))
        r.sample(1, leaf, callers, tid=draw.randint(1, 4))
        if count % 500 == 0:
            r.sample(1, 0xffffffff81000100 + count % 255, mode=KERNEL)
            r.round()
    data = r.write(tmp_path / "r")
    first, *others = (imported(data, DATA / "demo.data", "--debug-dir", DATA, "--kallsyms", tmp_path / "kallsyms",
                               "--jobs", jobs, output=tmp_path / f"{jobs}.db") for jobs in (1, 2, 7))
    assert first.value("SELECT count(*) FROM samples WHERE function IS NULL") == 0
    tables = first.column("SELECT name FROM sqlite_master WHERE type = 'table'")
    for other in others:
        for table in tables:
            assert other.rows(f"SELECT * FROM {table}") == first.rows(f"SELECT * FROM {table}"), table
