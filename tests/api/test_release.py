"""The two promises: the installed interface, and databases of released formats."""
import json
import lzma
import os
import re
import shlex
import shutil
import sqlite3

import pytest
from released import promises
from stored import public_rows
from support import BUILD, DATA, ROOT, Database, compile_c, imported, need, perfdata, run

DEMO_SAMPLES = 133


def configured(name):
    return shlex.split(re.search(rf"^{name} = (.*)", (BUILD / "Makefile").read_text(), re.M).group(1))


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}
    run("make", "-C", BUILD, "install", f"DESTDIR={folder}", env=environment)
    return next(folder.rglob("bin/perfdata")).parent.parent


def build_example(prefix, output, name, static):
    (pc,) = prefix.rglob("libperfdata.pc")
    library = pc.parent.parent
    if not (library / ("libperfdata.a" if static else "libperfdata.so")).exists():
        pytest.skip("this kind of library was not built")
    flags = run("pkg-config", f"--define-variable=prefix={prefix}", "--cflags", "--libs", *["--static"] * static,
                pc).stdout.split()
    flags = ["-l:libperfdata.a" if static and flag == "-lperfdata" else flag for flag in flags]
    run("gcc", "-std=c99", "-Wall", "-Wextra", "-Werror", *configured("SANITIZER_CFLAGS"), "-o", output,
        ROOT / "examples" / f"{name}.c", *flags, f"-Wl,-rpath,{library}")
    return output


@pytest.mark.parametrize("static", [False, True])
def test_examples_against_the_installed_library(prefix, tmp_path, static):
    records = build_example(prefix, tmp_path / "records", "records", static)
    assert f" {DEMO_SAMPLES} samples" in run(records, DATA / "demo.data").stdout
    assert "does not exist" in run(records, tmp_path / "none", status=2).stderr
    frames = build_example(prefix, tmp_path / "frames", "frames", static)
    assert re.search(r"\nmain at /tmp/demo/demo.c:\d+\n_start at ",
                     run(frames, DATA / "demo.data", DATA).stdout)


def test_a_program_of_the_first_release_runs_unchanged(prefix, tmp_path):
    """It is compiled with that release's headers, and linked against a stand-in with its symbols and their versions."""
    libraries = list(prefix.rglob("libperfdata.so"))
    if not libraries:
        pytest.skip("this kind of library was not built")
    run("tar", "xf", DATA / "release-1" / "interface.tar.xz", cwd=tmp_path)
    names = re.findall(r"perfdata_\w+", (tmp_path / "libperfdata.map").read_text())
    compile_c(tmp_path / "libperfdata.so", "".join(f"void {name}(void) {{}}" for name in names), "-shared",
              "-Wl,--version-script=libperfdata.map,-soname=libperfdata.so.1")
    run("gcc", *configured("SANITIZER_CFLAGS"), "-o", "program", "-Iinclude", ROOT / "tests/api/first_release.c", "-L.",
        "-lperfdata", cwd=tmp_path)
    printed = run(tmp_path / "program", DATA, cwd=tmp_path, env={"LD_LIBRARY_PATH": libraries[0].parent}).stdout
    without_new_columns = re.sub(r" short_function=\S*$", "", printed, flags=re.M)
    assert without_new_columns == (DATA / "release-1" / "expected.txt").read_text()


def layout_of(headers, declarations, folder):
    """Prints the place and size of each member, and the value of each constant, that the declarations have."""
    members = [(name, member) for name, body in re.findall(r"struct (perfdata_\w+) {(.*?)};", declarations, re.S)
               for member in re.findall(r"(\w+)[,;]", re.sub(r"{.*?}", "", body, flags=re.S))
               if not member.startswith("reserved")]
    facts = [*(f"offsetof(struct {name}, {member})" for name, member in members),
             *(f"sizeof ((struct {name} *)0)->{member}" for name, member in members),
             *sorted(set(re.findall(r"\bPERFDATA_\w+", declarations)))]
    functions = re.findall(r"^\w[^;{}]*?\bperfdata_\w+\([^;{}]*;", declarations, re.M)
    assert len(members) > 100 and len(functions) > 30
    lines = "".join(f'printf("{fact} %ld\\n", (long)({fact}));' for fact in facts)
    source = f"#include <perfdata.h>\n{''.join(functions)}\nint main(void) {{ {lines} }}"
    return run(compile_c(folder / "layout", source, "-std=c11", f"-I{headers}")).stdout.splitlines()


@pytest.mark.parametrize("release", ["release-1", "release-2"])
def test_released_declarations_mean_what_they_did(tmp_path, release):
    run("tar", "xf", DATA / release / "interface.tar.xz", cwd=tmp_path)
    text = "".join(header.read_text() for header in (tmp_path / "include").rglob("*.h"))
    declarations = re.sub(r'/\*.*?\*/|^#[^\n]*|^extern "C" {|^}$', "", text, flags=re.S | re.M)
    assert layout_of(ROOT / "libperfdata/include", declarations, tmp_path) == layout_of(
        tmp_path / "include", declarations, tmp_path)


def test_what_the_manuals_of_earlier_releases_show_still_works(tmp_path):
    run("tar", "xf", DATA / "release-2/interface.tar.xz", cwd=tmp_path)
    assert set((tmp_path / "promises.txt").read_text().splitlines()) - set(promises(tmp_path)) == set()
    queries = re.findall(r"```sql\n(.*?)```", (tmp_path / "doc/queries.md").read_text(), re.S)
    old, new = (Database(path) for path in (tmp_path / "history.db", imported(tmp_path / "history.db").path))
    assert len(queries) > 20 and [new.rows(query) for query in queries] == [old.rows(query) for query in queries]
    for name in "frames", "records":
        run("gcc", "-std=c99", "-Werror", "-fsyntax-only", f"-I{ROOT}/libperfdata/include", f"examples/{name}.c",
            cwd=tmp_path)


def test_the_installed_extension_loads(prefix):
    if not list(prefix.rglob("libperfdata.so")):
        pytest.skip("this kind of library was not built")
    (extension,) = prefix.rglob("perfdata/perfdata.so")
    assert run("sqlite3", "-readonly", DATA / "format-1.db", f".load {extension}",
               "SELECT count(*) FROM samples WHERE stack_contains(stack_id, 'sort')").stdout == "103\n"


@pytest.mark.parametrize("compiler, language, standard", [("gcc", "c", "c99"), ("g++", "c++", "c++11")])
def test_header_compiles(prefix, compiler, language, standard):
    need(compiler)
    run(compiler, "-x", language, f"-std={standard}", "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only",
        f"-I{prefix}/include", "-", input="#include <perfdata.h>\n")


def test_exports_are_the_declared_functions(prefix):
    text = run("gcc", "-E", "-P", f"-I{prefix}/include", prefix / "include" / "perfdata.h").stdout
    declared = {name for name in re.findall(r"\b(perfdata_\w+)\(", text) if not name.endswith("_fn")}
    assert declared == set(re.findall(r"perfdata_\w+", (ROOT / "libperfdata" / "libperfdata.map").read_text()))
    for library in prefix.rglob("libperfdata.so"):
        exported = run("nm", "-D", "--defined-only", library).stdout
        assert declared == set(re.findall(r" [A-TV-Z] (?!PERFDATA_)(\w+)", exported))
    for library in prefix.rglob("libperfdata.a"):
        names = re.findall(r" [A-TV-Z] (\w+)", run("nm", "-g", "--defined-only", library).stdout)
        # libiberty's allocator would exit, so symbols/demangle.c replaces it, with weak symbols.
        assert {name for name in names if not name.startswith(("perfdata_", "pd_", "__odr_asan", "__x86"))} == {
            "xmalloc", "xrealloc"}


def test_the_installed_program(prefix, tmp_path):
    assert "fibonacci" in run(prefix / "bin/perfdata", "report", DATA / "demo.data", "--debug-dir", DATA,
                              cwd=tmp_path).stdout
    assert (prefix / "share/bash-completion/completions/perfdata").exists()
    assert {page.name for page in (ROOT / "doc").glob("*.md")} == {
        page.name for page in (prefix / "share/doc/perfdata/doc").glob("*.md")}


def test_each_man_page_has_its_flags(prefix):
    if not (prefix / "share/man/man1/perfdata.1").exists():
        pytest.skip("the man pages were not built")
    for command in re.findall(r"^  (\w+)", perfdata("--help").stdout, re.M):
        page = (prefix / "share/man/man1" / f"perfdata-{command}.1").read_text().replace("\\-", "-")
        assert re.search(rf"^perfdata-{command} - [A-Z]", page, re.M)
        assert f"perfdata-{command} (1)" in (prefix / "share/man/man1/perfdata.1").read_text()
        assert set(re.findall(r"--[a-z-]+", perfdata(command, "--usage").stdout)) <= set(re.findall(r"--[a-z-]+", page))


@pytest.mark.parametrize("release", ["release-2", "release-3"])
def test_a_later_format_opens_whole(tmp_path, release):
    """Its views have the rows that its own release read from them, before and after a write."""
    path = tmp_path / "old.db"
    path.write_bytes(lzma.decompress((DATA / release / "history.db.xz").read_bytes()))
    kept = json.loads(lzma.decompress((DATA / release / "views.json.xz").read_bytes()))
    assert [view for view, rows in kept["rows"].items() if not rows] == []
    for _ in "before", "after":
        assert json.loads(json.dumps(public_rows(path, kept["columns"]))) == kept["rows"]
        assert "fibonacci" in perfdata("report", path, "--recording", "named", "--top-down").stdout
        assert "insert" in perfdata("annotate", path, "--recording", "named", "sort").stdout
        assert "lock" in perfdata("latency", path, "--recording", "waits").stdout
        perfdata("relabel", path, "--recording", "named", "--set-tag", "commit=1")


def test_format_1_opens_whole(tmp_path):
    path = shutil.copy(DATA / "format-1.db", tmp_path / "old.db")
    os.chmod(path, 0o644)
    assert perfdata("query", path, "--format", "csv", """
        SELECT function, self_samples, total_samples FROM function_totals ORDER BY 1""").stdout.split()[1:] == [
        "_start,0,133", "fibonacci,21,21", "generate,0,9", "insert,103,103",
        "main,0,133", "next_random,9,9", "sort,0,103"]
    assert "demo" in perfdata("info", path).stdout
    assert "fibonacci" in perfdata("report", path, "--top-down", "--comm", "demo").stdout
    perfdata("import", DATA / "demo.data", "--debug-dir", DATA, "--append", "-o", path)
    perfdata("diff", path, path, "--base-label", "1", "--head-label", "2")
    assert Database(path).column("SELECT samples FROM recordings") == [DEMO_SAMPLES] * 2


def test_released_views_keep_their_columns(tmp_path):
    def columns(sql):
        return set(sql.execute("SELECT v.name, c.cid, c.name FROM sqlite_master v, pragma_table_info(v.name) c "
                               "WHERE v.type = 'view' AND v.name NOT GLOB '_*'"))
    old = sqlite3.connect(f"file:{DATA / 'format-1.db'}?immutable=1", uri=True)
    assert set() < columns(old) <= columns(imported(DATA / "demo.data", output=tmp_path / "new.db").sql)
