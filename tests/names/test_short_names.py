"""The names that people read: short, never two alike, and good as patterns."""
import random
import re

import pytest
from profiles import costs, from_stacks, report
from support import Database, compile_c, imported, need, perfdata, record, run

STRING = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
SHORT = {
    "main": "main",
    "work.isra.0": "work",
    "work.part.3.cold": "work",
    f"{STRING}::compare({STRING} const&) const": "std::string::compare",
    "void std::sort<int*, std::less<int> >(int*, int*, std::less<int>)": "std::sort",
    "std::__1::vector<int, std::__1::allocator<int> >::push_back(int const&)": "std::vector::push_back",
    "parse[abi:cxx11](char const*) [clone .constprop.0]": "parse",
    "(anonymous namespace)::helper(int)": "helper",
    "bool operator< <int>(Box<int> const&, Box<int> const&)": "operator<",
    "Box<int>::operator->() const": "Box::operator->",
    "Box<int>::operator()(int)": "Box::operator()",
    "operator new[](unsigned long)": "operator new[]",
    "main::{lambda(int)#2}::operator()(int) const": "main::{lambda#2}::operator()",
    "core::ptr::drop_in_place<alloc::vec::Vec<u8>>": "core::ptr::drop_in_place",
    "alloc::vec::Vec<T,A>::push": "alloc::vec::Vec::push",
    "<shop::Item as core::cmp::Ord>::cmp": "shop::Item::cmp",
    "int com.example.App.levenshtein(java.lang.String, java.lang.String)": "App.levenshtein",
    "JS:*fib /srv/app.js:3:13": "fib",
    "LazyCompile:~fib /srv/app.js:3": "fib",
    "py::Parser.feed:/srv/parser.py": "Parser.feed",
    "main.(*Server).handle": "main.(*Server).handle",
    "memcpy@plt": "memcpy@plt",
}

SHOP = r"""
#include <algorithm>
#include <map>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>
struct Item { std::string name; double price; bool operator<(const Item &o) const { return name < o.name; } };
int main() {
    for (int round = 0; round < 6; round++) {
        std::vector<Item> items; std::vector<int> ints; std::vector<double> reals;
        std::map<std::string, std::vector<int>> by_name; std::unordered_map<int, std::string> by_id;
        for (int i = 0; i < 30000; i++) {
            std::ostringstream out; out << "item" << i * 7919 % 10007;
            items.push_back({out.str(), i * 31 % 977 * 1.5}); by_name[out.str()].push_back(i); by_id[i] = out.str();
            ints.push_back(i * 7919 % 4099); reals.push_back(i * 13 % 991);
        }
        std::sort(items.begin(), items.end());
        std::sort(items.begin(), items.end(), [](const Item &a, const Item &b) { return a.price < b.price; });
        std::sort(ints.begin(), ints.end());
        std::sort(reals.begin(), reals.end(), std::greater<>());
    }
}
"""
STORE = r"""
use std::collections::{BTreeMap, HashMap};
#[derive(PartialEq, Eq, PartialOrd, Ord, Clone)]
struct Item { name: String, price: u64 }
fn main() {
    let mut found = 0;
    for _ in 0..6 {
        let mut items: Vec<Item> = (0..30000u64)
            .map(|i| Item { name: format!("{}", i * 7919 % 10007), price: i }).collect();
        let names: BTreeMap<String, u64> = items.iter().map(|item| (item.name.clone(), item.price)).collect();
        let prices: HashMap<u64, Item> = items.iter().map(|item| (item.price, item.clone())).collect();
        items.sort();
        items.sort_by_key(|item| item.price * 31 % 977);
        found += items.iter().filter(|item| names.contains_key(&item.name) && prices.contains_key(&item.price)).count();
    }
    println!("{}", found);
}
"""


def shown(database, *flags):
    """What each row of a list has after its costs."""
    return [re.sub(r"^[ \d.%]+ ", "", line) for line in perfdata("report", database, *flags).stdout.splitlines()[3:]]


def captions(database, *flags):
    return [row.rsplit("  ", 1)[0].rstrip() for row in shown(database, *flags) if row.endswith("anon")]


def of_names(folder, names):
    """The first is the costliest."""
    return from_stacks(folder, {(name,): len(names) - index for index, name in enumerate(names)})


def test_sql_csv_and_json_have_both_names(tmp_path):
    database = of_names(tmp_path, SHORT)
    assert dict(Database(database).rows("SELECT DISTINCT function, short_function FROM samples")) == SHORT
    assert {row["function"]: row["short_function"] for row in report(database)} == SHORT
    assert perfdata("report", database, "--format", "csv").stdout.splitlines()[0].endswith(
        "function,object,short_function")


@pytest.mark.parametrize("told_apart", [
    {"area(Circle const&)": "area(Circle const&)", "area(Square const&)": "area(Square const&)", "edge(int)": "edge"},
    {"void f<int>(int)": "f<int>", "void f<long>(long)": "f<long>"},
    {"void a.App.run()": "a.App.run", "void b.App.run()": "b.App.run"},
    {"JS:*draw /srv/a.js:3:1": "draw a.js:3:1", "JS:*draw /srv/b.js:3:1": "draw b.js:3:1"},
], ids=["overloads", "instances", "packages", "scripts"])
def test_as_much_is_kept_as_tells_rows_apart(tmp_path, told_apart):
    assert captions(of_names(tmp_path, told_apart)) == [*told_apart.values()]


def test_only_the_rows_that_are_shown_are_told_apart(tmp_path):
    assert captions(of_names(tmp_path, ["area(Circle)", "area(Square)"]), "--limit", "1") == ["area"]


def test_a_name_that_is_cut_keeps_its_end(tmp_path):
    (caption,) = captions(of_names(tmp_path, ["::".join(f"level{index}" for index in range(60)) + "::last"]))
    assert caption.startswith("...") and caption.endswith("::level59::last") and len(caption) < 130


def test_full_names(tmp_path):
    names = [name for name in SHORT if "<" in name]
    database = of_names(tmp_path, names)
    assert captions(database, "--full-names") == names
    for flags, text in ([], ">std::sort<"), (["--full-names"], ">void std::sort&#60;"):
        perfdata("flamegraph", database, "-o", tmp_path / "a.svg", "--below", "std::sort", *flags)
        assert text in (tmp_path / "a.svg").read_text()


def random_name(chance, depth=0):
    def arguments(brackets):
        count = chance.randrange(3 if depth < 3 else 1)
        return brackets[0] + ", ".join(random_name(chance, depth + 1) for _ in range(count)) + brackets[1]
    name = "::".join(chance.choice(["a", "b", "long_" * 6]) + arguments("<>") * (chance.random() < .5)
                     for _ in range(chance.randint(1, 2)))
    if depth == 0 and chance.random() < .2:
        place = chance.randrange(len(name))
        name = name[:place] + chance.choice("<>()[]{},. ") + name[place:] + "x"
    return (name + arguments("()") * (depth == 0)).strip()


@pytest.mark.parametrize("seed", range(5))
def test_different_names_never_look_alike(tmp_path, seed):
    chance = random.Random(seed)
    names = {random_name(chance) for _ in range(150)}
    rows = shown(from_stacks(tmp_path, {(name,): 1 for name in names}))
    rows = [row for row in rows if row.endswith("anon")]
    assert len(set(rows)) == len(names) and max(map(len, rows)) <= 160 - 27


def test_tiers_and_clones_are_one_row_for_people(tmp_path):
    database = from_stacks(tmp_path, {(name,): 2 for name in (
        "JS:~fib /a.js:1:1", "JS:^fib /a.js:1:1", "JS:*fib /a.js:1:1", "work", "work.cold")})
    assert re.findall(r"(\d+)  (\w+) +anon", perfdata("report", database).stdout) == [("6", "fib"), ("4", "work")]
    assert len(costs(database)) == len(shown(database, "--full-names")) == 5


@pytest.mark.parametrize("merged, tiers", [
    ("JS:fib /a.js:1:1", ["JS:~fib /a.js:1:1", "JS:*fib /a.js:1:1"]),
    ("JS:fib /a.js:1:1", ["JS:fib /a.js:1:1", "JS:^fib /a.js:1:1"]),
    ("int [A] A::Fib(int32)", ["int [A] A::Fib(int32)[QuickJitted]", "int [A] A::Fib(int32)[OptimizedTier1]"])])
def test_the_name_of_all_tiers_is_a_pattern(tmp_path, merged, tiers):
    database = from_stacks(tmp_path, {(name,): 1 for name in [*tiers, "JS:*fib /b.js:1:1"]})
    assert set(costs(database, "--below", merged)) == set(tiers)
    assert set(costs(database, "--drop", merged)) == {"JS:*fib /b.js:1:1"}


def test_instances_are_merged_on_request(tmp_path):
    database = from_stacks(tmp_path, {("void f<int>(int)", "void f<long>(long)"): 3, ("void f<char>(char)",): 1,
                                      ("g(int)",): 1, ("g(long)",): 1})
    result = perfdata("report", database)
    assert "--merge-templates" in result.stdout + result.stderr
    assert costs(database, "--merge-templates") == {"f": (4, 4), "g(int)": (1, 1), "g(long)": (1, 1)}


@pytest.mark.parametrize("pattern, found", [("std::sort", 2), ("App.levenshtein", 1), ("fib", 1), ("std::s*", 3),
                                            ("std::sort<long*...>", 1)])
def test_a_pattern_matches_the_short_name(tmp_path, pattern, found):
    database = of_names(tmp_path, [*SHORT, "void std::sort<long*, std::less<long> >(long*, long*, std::less<long>)"])
    assert len(costs(database, "--below", pattern)) == found * (2 if pattern == "fib" else 1)


def test_a_miss_suggests_the_nearest(tmp_path):
    database = of_names(tmp_path, SHORT)
    assert "'std::sort'" in perfdata("report", database, "--calls", "std::srot", status=2).stderr
    assert "'App.levenshtein'" in perfdata("report", database, "--hide", "levenshtein").stderr


def recorded(folder, program):
    return imported(record(folder / "r", ["-e", "cpu-clock:u", "-F", "5000", "--call-graph", "dwarf"], program)).path


def assert_readable(database):
    for flags in [], ["--sort", "total"], ["--limit", "40"]:
        lines = perfdata("report", database, *flags).stdout.splitlines()
        rows = [" ".join(row.split()) for row in shown(database, *flags) if row]
        assert max(map(len, lines)) <= 160 and len(set(rows)) == len(rows) > 30


def test_a_templated_program(tmp_path):
    database = recorded(tmp_path, compile_c(tmp_path / "shop", SHOP, "-O2", compiler="g++", suffix=".cc"))
    assert_readable(database)
    assert sum(row["relation"] == "self" for row in report(database, "--calls", "std::sort")) == 4
    assert "std::string::compare" in costs(database, key="short_function")
    mine = costs(database, "--my-code", key="short_function")
    assert "Item::operator<" in mine and not [name for name in mine if re.match("std::|__|malloc", name)]


@pytest.mark.parametrize("mangling", [[], ["-Csymbol-mangling-version=v0"]], ids=["legacy", "v0"])
def test_a_generic_program(tmp_path, mangling):
    need("rustc")
    (tmp_path / "store.rs").write_text(STORE)
    run("rustc", "-g", "-O", *mangling, "store.rs", cwd=tmp_path)
    database = recorded(tmp_path, tmp_path / "store")
    assert_readable(database)
    mine = costs(database, "--my-code", key="short_function")
    assert "store::main" in mine and not [name for name in mine if re.match("(std|core|alloc|hashbrown)::", name)]
