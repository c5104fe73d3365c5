"""Real runtimes, recorded as doc/recording.md says."""
import json
import os
import pathlib
import re
import shutil

import pytest
from support import conda, imported, need, perfdata, record, run

MONOTONIC = ["-e", "cpu-clock:u", "-k", "mono"]


@pytest.fixture
def profile(tmp_path):
    """Records and imports a command. What its processes left in /tmp is removed afterwards."""
    pids = []

    def make(flags, *command, **variables):
        db = imported(record(tmp_path / "r", flags, *command, cwd=tmp_path, env={**os.environ, **variables}))
        pids.extend(db.column("SELECT DISTINCT pid FROM samples"))
        return db
    yield make
    for pid in pids:
        for name in f"perf-{pid}.map", f"perfinfo-{pid}.map", f"jit-{pid}.dump":
            pathlib.Path("/tmp", name).unlink(missing_ok=True)


def share_of(db, pattern):
    """Of the samples in JIT code."""
    return db.value("SELECT avg(coalesce(function LIKE ?, 0)) FROM samples WHERE object = '//anon'", pattern)


def share_on_line(db, file, line):
    return db.value("SELECT avg(line = ?) FROM samples WHERE file LIKE ?", line, "%" + file)


def remedy(db):
    return db.value("SELECT remedy FROM health WHERE problem = 'unnamed' AND object = '//anon' LIMIT 1")


@pytest.fixture
def script(tmp_path):
    need("node")
    (tmp_path / "a.js").write_text("""function churn(n) {
        let x = 1;
        for (let i = 0; i < n; i++) x = x * 31 + i | 0;
        return x;
    }
    console.log(churn(2e8));""")
    return "a.js"


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(profile, script, flag):
    db = profile([*MONOTONIC, "-g"], "node", flag, script)
    assert share_of(db, "%churn%") > 0.9
    assert flag == "--perf-basic-prof" or share_on_line(db, script, 3) > 0.9


@pytest.mark.parametrize("umask", [0o022, 0o077])
def test_perf_inject(tmp_path, profile, script, umask):
    """V8 can garble the name of a file, which perf does not survive. `[eval]` is safe."""
    profile([*MONOTONIC, "-g"], "node", "--perf-prof", "-e", (tmp_path / script).read_text())
    run("perf", "inject", "-j", "-i", "r", "-o", "injected", cwd=tmp_path, umask=umask)
    next(tmp_path.glob("jit-*.dump")).unlink()
    db = imported(tmp_path / "injected")
    assert db.value("SELECT avg(function LIKE '%churn%') FROM samples WHERE object LIKE '%jitted-%'") > 0.9
    assert share_on_line(db, "[eval]", 3) > 0.9
    assert not db.rows("SELECT * FROM objects WHERE status = 'mismatched'")


def test_a_container(tmp_path, profile, script):
    """It has its own pids and its own /tmp, which is the folder `inside` here."""
    need("unshare")
    (tmp_path / "inside").mkdir()
    contain = ["unshare", "--map-root-user", "--pid", "--fork", "--mount", "sh", "-c"]
    if run(*contain, "mount --bind inside /tmp", cwd=tmp_path, status=None).returncode:
        pytest.skip("namespaces cannot be made here")
    shutil.copy(tmp_path / script, tmp_path / "inside")
    db = profile(MONOTONIC, *contain, f"mount --bind inside /tmp && cd /tmp && node --perf-basic-prof {script}")
    assert share_of(db, "%churn%") == 0 and "container" in remedy(db)
    assert share_of(imported(tmp_path / "r", "--debug-dir", tmp_path / "inside"), "%churn%") > 0.9


def test_java(tmp_path, profile):
    need("java", "javac")
    (tmp_path / "A.java").write_text("""class A {
        static int churn(int x) { for (int i = 0; i < 100000; i++) x = x * x + i; return x; }
        public static void main(String[] a) { int x = 0; for (int i = 0; i < 6000; i++) x = churn(x); }
    }""")
    run("javac", "A.java", cwd=tmp_path)
    flags = re.findall(r"-XX:\S+(?<!;)", remedy(profile([*MONOTONIC, "-g"], "java", "A")).replace(";", " "))
    db = profile([*MONOTONIC, "-g"], "java", *flags, "-XX:+PreserveFramePointer", "-XX:-Inline", "A")
    assert share_of(db, "%A.churn(int)") > 0.7


PYTHON = """import os
def churn():
    for i in range(5000000): pass
def child(): churn()
def parent():
    if os.fork(): os.wait()
    else: child()
parent()"""


@pytest.mark.parametrize("version, mode", [("python", "perf"), ("python-3.13.1", "perf_jit")])
def test_cpython(tmp_path, profile, version, mode):
    """A child has the trampolines of its parent. Without frame pointers, only a jitdump says how to leave them."""
    (tmp_path / "a.py").write_text(PYTHON)
    db = profile([*MONOTONIC, "-F", "499", "--call-graph", "dwarf,16384"], conda(version, "bin/python3"), "-S", "-X",
                 mode, "a.py")
    chains = [re.findall(r"py::(\w+)", stack) for stack in db.stacks() if "py::churn" in stack]
    assert len(chains) > 5 and chains.count(["parent", "child", "churn"]) > 0.9 * len(chains)


@pytest.mark.parametrize("script, owner", [("bin/pack", "squeeze"), ("job.py", "work")])
def test_an_installed_python_module_is_the_program_unless_a_script_called_it(tmp_path, profile, script, owner):
    for name, text in ((script, "import packer\ndef work(): packer.squeeze()\nwork()" if owner == "work" else
                        "import packer\npacker.squeeze()"),
                       ("lib/python3/packer.py", "def squeeze(): pow(3, 7 ** 2000, 11 ** 3000)")):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    db = profile([*MONOTONIC, "-F", "499", "--call-graph", "dwarf,16384"], conda("python", "bin/python3"), "-S", "-X",
                 "perf", tmp_path / script, PYTHONPATH=str(tmp_path / "lib/python3"))
    summary = json.loads(perfdata("summary", db.path, "--comm", "python3", "--format", "json").stdout)
    assert summary["findings"][0]["function"].startswith(f"py::{owner}:")
    assert "interpreter" not in str(summary["shape"])


@pytest.mark.parametrize("mode", ["map", "true"])
def test_erlang(tmp_path, profile, mode):
    need("erl", "erlc")
    (tmp_path / "shop.erl").write_text("""-module(shop). -export([main/0, churn/2]).
    churn(0, Sum) -> Sum; churn(Left, Sum) -> churn(Left - 1, (Sum bxor Left) band 1023).
    main() -> halt(churn(200000000, 0) band 0).""")
    run("erlc", "shop.erl", cwd=tmp_path)
    db = profile([*MONOTONIC, "-g"], "erl", "+JPperf", mode, "-noinput", "-s", "shop", "main")
    stacks = [stack for stack in db.stacks() if "shop:churn/2" in stack]
    assert len(stacks) > 50
    assert sum(stack.split(";")[0].endswith("normal_exit/0") for stack in stacks) > 0.9 * len(stacks)


def test_llvm(tmp_path, profile):
    need("clang", "lli")
    (tmp_path / "a.c").write_text("volatile int sink;\nint main(void) {\n" + "sink = 1;\n" * 20 +
                                  "for (int i = 0; i < 2e8; i++) sink += i;\n}")
    run("clang", "-O1", "-g", "-c", "-emit-llvm", "a.c", cwd=tmp_path)
    db = profile(MONOTONIC, "lli", "-jit-kind=mcjit", "a.bc", JITDUMPDIR=str(tmp_path))
    assert share_of(db, "main") > 0.9 and share_on_line(db, "a.c", 23) > 0.9


def test_dotnet(tmp_path, profile):
    """The program's own code is compiled at run time, and the framework's is mapped from its .dll."""
    dotnet = conda("dotnet", "lib/dotnet/dotnet")
    framework = max(dotnet.parent.glob("shared/Microsoft.NETCore.App/*"))
    variables = {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1", "DOTNET_EnableDiagnostics_IPC": "0"}
    (tmp_path / "a.cs").write_text("""class Shop { static void Main() {
        for (int i = 0; i < 3000000; i++) System.Guid.Parse("01234567-89ab-cdef-0123-456789abcdef"); } }""")
    run(dotnet, max(dotnet.parent.glob("sdk/*/Roslyn/bincore/csc.dll")), "a.cs", "-out:a.dll",
        f"-r:{framework}/System.Private.CoreLib.dll", cwd=tmp_path, env={**os.environ, **variables})
    (tmp_path / "a.runtimeconfig.json").write_text(
        '{"runtimeOptions": {"framework": {"name": "Microsoft.NETCore.App", "version": "%s"}}}' % framework.name)
    db = profile([*MONOTONIC, "-g"], dotnet, "a.dll", DOTNET_PerfMapEnabled="1", DOTNET_PerfMapStubGranularity="2",
                 DOTNET_TieredCompilation="0", **variables)
    assert share_of(db, "%System.Guid::%[PreJIT]") > 0.5 and any("Shop::Main" in stack for stack in db.stacks())
    assert db.value("SELECT avg(function IS NULL) FROM samples WHERE object = '//anon' OR object LIKE '%.dll'") < 0.05
