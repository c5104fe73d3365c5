"""Which variable and member an instruction accesses, in programs whose accesses are known."""
import json
import random
import re
import struct

import pytest

import synth
from images import PID, Image, build, load
from listings import annotate, objdump
from support import compile_c, imported, need, perfdata, record, run

# The comment on a function's line lists all that it accesses in the program's structs.
IN_C = r"""
struct point { int x, y; };
struct node { struct node *next; long key; struct point at; char name[24]; struct point path[8]; long *counts; };
struct row { long id; double price; int stock; int spare; };
typedef struct { long size; long items[]; } list;
struct base { long refs; };
struct flags { long pad; union { long whole; double real; } as; };
struct table { long used; long slots[64]; } table;
long chase(struct node *n) { long s = 0; for (; n; n = n->next) s += n->key; return s; } // node: next key
long hops(struct node *n) { return n->next->next->key; } // node: next key
int nested(struct node *n) { return n->at.y; } // node: at.y
int inner_array(struct node *n, long i) { return n->path[i].y; } // node: path[].y
char letter(struct node *n, long i) { return n->name[i]; } // node: name[]
long through(struct node *n, long i) { return n->counts[i]; } // node: counts
int indexed(struct row *r, long i) { return r[i].stock; } // row: stock
long steps(struct row *r, long n) { long s = 0; for (long i = 0; i < n; i++) s += r[i].stock; return s; } // row: stock
long flexible(list *l, long i) { return l->items[i] + l->size; } // list: items[] size
long cast(void *p) { struct row *r = p; return r->id; } // row: id
long beyond(struct base *b) { return ((struct row *)b)->stock; } // row:
long either(struct flags *f) { return f->as.whole; } // flags: as.whole|real
long global(long i) { return table.slots[i] + table.used; } // table: slots[] used
long chosen(struct row *a, struct row *b, int c) { return (c ? a : b)->id; } // row: id
long hops(struct node *);
long kept(struct row *r, struct node *n) { return hops(n) + r->id; } // row: id
void _start(void) {}
"""
IN_CPP = r"""
namespace shop {
struct Named { long id; }; struct Priced { long cents; };
class Item : public Named, public Priced { public: long stock; long worth() const { return cents * 3; } };
template <class T> struct Handle { T *to; T *operator->() const { return to; } };
}
extern "C" {
long inherited(shop::Item *item) { return item->cents; } // shop::Item: cents
long inlined(shop::Item &item) { return item.worth(); } // shop::Item: cents
long wrapped(shop::Handle<shop::Item> item) { return item->stock; } // shop::Item: stock
void _start() {}
}
"""
IN_RUST = r"""
pub struct Node { key: u64, next: Option<Box<Node>>, weight: u32 }
#[no_mangle] pub fn second(n: &Node) -> u32 { n.next.as_ref().map_or(0, |m| m.weight) } // prog::Node: next weight
#[no_mangle] pub fn nth(all: &[Node], i: usize) -> u64 { unsafe { all.get_unchecked(i).key } } // prog::Node: key
"""
FAULTS = {"name": "page-faults", "config": 2}
TARGETS = {"gcc": ("gcc",), "clang": ("clang",), "gcc-arm64": ("aarch64-linux-gnu-gcc",),
           "clang-arm64": ("clang", "--target=aarch64-linux-gnu", "-fuse-ld=lld")}


def everywhere(image, program="objdump", **event):
    """A recording with a sample at each instruction."""
    recording = image.map(synth.Recording(synth.Event(**event), arch="x86_64" if program == "objdump" else "aarch64"))
    for address in objdump(image.path, program=program):
        recording.sample(PID, address + image.bias)
    return recording


def assert_named(db, source):
    found = db.rows("SELECT DISTINCT symbol, type, member FROM sample_members JOIN samples ON id = sample_id")
    expected = re.findall(r"(\w+)\(.* // (\S+):(.*)", source)
    assert len(expected) > 1
    for function, kind, members in expected:
        named = {(re.sub("^struct ", "", of), re.sub(r"\.(Some|__0).*", "", member))
                 for symbol, of, path in found for member in path.split(",")
                 if symbol == function and of and re.fullmatch(r"(struct |\w+::)\w+|list", of)}
        assert named == {(kind, member) for member in members.split()}, function


@pytest.mark.parametrize("flags", ["-O2", "-O0", "-O1 -gdwarf-4 -no-pie", "-O2 -gsplit-dwarf"])
@pytest.mark.parametrize("target", TARGETS)
def test_c(tmp_path, target, flags):
    compiler, *more = TARGETS[target]
    image = build(tmp_path / "prog", IN_C, "-nostdlib", "-fno-inline", *more, *flags.split(), compiler=compiler)
    program = "aarch64-linux-gnu-objdump" if "arm64" in target else "objdump"
    # This compiler passes the choice through a slot on the stack that is no variable.
    source = re.sub(r"(chosen.* // row:).*", r"\1", IN_C) if (compiler, flags) == ("clang", "-O0") else IN_C
    assert_named(load(tmp_path, everywhere(image, program, **FAULTS), "--with-members"), source)


@pytest.mark.parametrize("flags", ["-O2", "-O2 -fdebug-types-section"])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp(tmp_path, compiler, flags):
    image = build(tmp_path / "prog", IN_CPP, "-nostdlib", *flags.split(), compiler=compiler, suffix=".cc")
    assert_named(load(tmp_path, everywhere(image, **FAULTS), "--with-members"), IN_CPP)


def test_rust(tmp_path):
    need("rustc")
    (tmp_path / "prog.rs").write_text(IN_RUST)
    run("rustc", "-gO", "--crate-type=lib", "--emit=obj", "prog.rs", cwd=tmp_path)
    run("gcc", "-shared", "-o", "prog", "prog.o", cwd=tmp_path)
    assert_named(load(tmp_path, everywhere(Image(tmp_path / "prog"), **FAULTS), "--with-members"), IN_RUST)


@pytest.fixture
def image(tmp_path):
    return build(tmp_path / "prog", IN_C, "-nostdlib", "-fno-inline")


def by_member(path, *flags, keys="member"):
    result = perfdata("report", path, "--by", keys, "--format", "json", *flags)
    return json.loads(result.stdout), result.stderr


def test_annotate_names_operands(tmp_path, image):
    path = everywhere(image).write(tmp_path / "r")
    assert [row["operand"] for row in annotate(path, "hops")] == [
        "n->next", "n->next->next", "n->next->next->key", None]
    assert re.search(r"mov +0x8\(%rax\), %rax +# n->next->next->key\n", perfdata("annotate", path, "hops").stdout)


@pytest.mark.parametrize("event, exact, member", [
    ({}, False, "next"), ({"name": "cpu-clock:ppp"}, False, "next"), (FAULTS, False, "key"),
    ({"name": "cycles:P", "type": 0}, False, "next"), ({"name": "cycles", "type": 0}, True, "key")])
def test_only_an_exact_event_is_at_its_own_access(tmp_path, image, event, exact, member):
    recording = image.map(synth.Recording(synth.Event(**event)))
    third = [address for address in objdump(image.path) if address + image.bias >= image["hops"]][2]
    recording.sample(PID, third + image.bias, mode=synth.USER | exact << 14)
    (row,), said = by_member(recording.write(tmp_path / "r"))
    assert (row["type"], row["member"]) == ("struct node", member)
    assert ("the access just before" in said) == (member == "next")


def test_where_paths_meet_a_timer_names_nothing(tmp_path):
    image = build(tmp_path / "prog", r"""struct s { long a, b; };
        void f(struct s *p) { __asm__ volatile("mov (%0), %%rax\n.globl top\ntop: dec %%rax\n jnz top\n"
            "cmp %%rax, 8(%0)\n je top\n.globl after\nafter: nop" :: "D"(p) : "rax"); }
        int main(void) {}""")
    rows, said = by_member(image.recording([image["top"]] + 3 * [image["after"]]).write(tmp_path / "r"))
    assert [(row["member"], row["self_samples"]) for row in rows] == [("b", 3), ("[unknown]", 1)]
    assert "for 25% that is unknown" in said


def test_levels_and_latencies(tmp_path, image):
    event = synth.Event("mem-loads", synth.USUAL | synth.ADDR | synth.WEIGHT | synth.DATA_SRC, type=4)
    recording = image.map(synth.Recording(event))
    for function, level, weight in ("hops", 0x80, 300), ("nested", 0x08, 4), ("nested", 0x08, 6):
        recording.sample(PID, image[function], mode=synth.USER | 1 << 14, addr=1, weight=weight,
                         data_src=2 | (2 | level) << 5)
    rows, _ = by_member(recording.write(tmp_path / "r"), "--weight", "latency", keys="member,level")
    assert [(row["member"], row["level"], row["self_period"]) for row in rows] == [
        ("next", "RAM", 300), ("at.y", "L1", 10)]


def test_a_database_keeps_them_once_asked(tmp_path, image):
    db = load(tmp_path, everywhere(image, **FAULTS))
    assert db.column("SELECT DISTINCT member FROM sample_members") == ["[unknown]"]
    rows, said = by_member(db.path)
    assert "adding the members" in said
    image.path.unlink()
    again, said = by_member(db.path)
    assert again == rows and "adding" not in said
    assert by_member(imported(db.path).path)[0] == rows
    assert annotate(db.path, "nested")[0]["operand"] == "n->at.y"
    folded = perfdata("export", "--format", "folded", db.path, "--by", "member").stdout
    assert "member=at.y of struct node;nested " in folded
    assert [row["function"] for row in by_member(db.path, "--match", "member=at.y", keys="function")[0]] == ["nested"]


def test_sql_asks_for_them_too(tmp_path, image):
    path = everywhere(image, **FAULTS).write(tmp_path / "r")
    for source in path, imported(path).path:
        assert "at.y" in perfdata("query", source, "SELECT member FROM Sample_Members").stdout


def test_without_debug_information(tmp_path):
    image = build(tmp_path / "prog", IN_C, "-nostdlib", "-g0")
    path = everywhere(image).write(tmp_path / "r")
    assert "build with -g" in perfdata("report", path, "--by", "member", status=2).stderr


def section(path, name):
    offset, size = re.search(rf"\] {name} +\w+ +\w+ (\w+) (\w+)", run("readelf", "-SW", path).stdout).groups()
    return int(offset, 16), int(size, 16)


def test_damaged_debug_information_is_an_error_at_worst(tmp_path, image):
    path, whole, errors = everywhere(image, **FAULTS).write(tmp_path / "r"), image.path.read_bytes(), 0
    chance = random.Random(1)
    for name in 15 * [".debug_info", ".debug_abbrev", ".debug_loclists"]:
        image.path.write_bytes(whole)
        (offset, size), damaged = section(image.path, name), bytearray(whole)
        for _ in range(chance.choice([1, 8])):
            damaged[offset + chance.randrange(size)] = chance.randrange(256)
        image.path.write_bytes(damaged)
        result = perfdata("import", path, "--with-members", "-o", tmp_path / "db", "--force", status=None)
        assert result.returncode == 0 or (result.returncode == 2 and "libdw cannot read" in result.stderr)
        errors += result.returncode != 0
    assert errors


def test_huge_debug_information_is_refused(tmp_path):
    image = build(tmp_path / "prog", IN_C, "-nostdlib", "-gz")
    path, data = everywhere(image).write(tmp_path / "r"), bytearray(image.path.read_bytes())
    struct.pack_into("<Q", data, section(image.path, ".debug_loclists")[0] + 8, 1 << 40)
    image.path.write_bytes(data)
    assert "at most 4096" in perfdata("report", path, "--by", "member", status=2).stderr
    assert annotate(path, "nested")[0]["operand"] is None


def test_real_page_faults(tmp_path):
    program = compile_c(tmp_path / "prog", r"""#include <sys/mman.h>
        struct entry { long first; char gap[8184]; long last; char rest[4088]; };
        int main(void) {
            volatile struct entry *all = mmap(0, 900 * sizeof *all, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            madvise((void *)all, 900 * sizeof *all, MADV_NOHUGEPAGE);
            for (int i = 0; i < 900; i++) all[i].first = 1;
            for (int i = 0; i < 300; i++) all[i].last = 1;
        }""", "-O2")
    rows, _ = by_member(record(tmp_path / "r", ["-e", "page-faults:u", "-c1"], program))
    assert {row["member"]: row["self_samples"] for row in rows if row["type"] == "struct entry"} == {
        "first": 900, "last": 300}
