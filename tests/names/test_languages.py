"""Each language's names are shortened by its own rules, and by no other's."""
import pytest
from profiles import costs, from_stacks, report
from support import perfdata

AS_WRITTEN = [
    "block in <main>", "block (2 levels) in <top (required)>", "<class:Cart>", "Cart#<=>", "Shop::Cart#[]",
    "#<Class:Shop::Cart>#build", "rescue in <module:Shop>", "block in <class:Cart> - cart.rb:3", "sleep [c function]",
    "Shop::Cart.clone", "<module> (app.py:3)", "f.<locals>.<listcomp>", "Model.clone", "Cache.warm", "get size",
    "Object.<anonymous>", "new Map<K, V>", "RegExp: ^(a|b)<c> [d]", "closure #1 in Cart.total(for:)",
    "-[Cart(Tax) total:]", "Cart::{closure:/srv/a.php:3}", "Cart->total", "java/util/ArrayList.clone",
    "shop/Cart.<clinit>", "main.clone", "main.(*Cache).cold", "slices.Sort[go.shape.int]",
    "Stdlib.<+>_12", "StubRoutines (1)", "python3.11",
]


def folded(folder, names):
    (folder / "names.txt").write_text("".join(f"{name} 1\n" for name in names))
    return folder / "names.txt"


def test_other_languages_keep_their_names(tmp_path):
    path = folded(tmp_path, AS_WRITTEN)
    assert {row["function"]: row["short_function"] for row in report(path)} == {name: name for name in AS_WRITTEN}
    shown = perfdata("report", path).stdout
    assert not [name for name in AS_WRITTEN if f"  {name}  " not in shown]


def test_a_method_is_no_clone_of_its_class(tmp_path):
    path = folded(tmp_path, ["Model", "Model.clone", "Model.part", "Model.warm"])
    assert set(costs(path, "--below", "Model")) == {"Model"}


@pytest.mark.parametrize("name, short", [
    ("smooth._omp_fn.0", "smooth"),
    ("app::parse::h0123456789abcdef", "app::parse"),
    ("non-virtual thunk to Box<int>::fill(int)", "non-virtual thunk to Box::fill"),
    ("bool operator==<int>(Box<int>, Box<int>)", "operator=="),
    ("Box<int>::operator unsigned long() const", "Box::operator unsigned long"),
    ("void shop.Cart.<init>(int)", "Cart.<init>"),
    ("long A$$Lambda$1/0x00007fe359000a08.applyAsLong(long)", "A$$Lambda$1.applyAsLong"),
    ("instance int32 [A] P+<>c::<Main>b__0_1(int32)[Tier1]", "P+<>c::<Main>b__0_1"),
])
def test_what_is_shortened(tmp_path, name, short):
    assert list(costs(folded(tmp_path, [name]), key="short_function")) == [short]


CART, ITEM, TAX = "Lshop/Cart;::total", "Lshop/Item;::price", "Lshop/Tax;::rate"


@pytest.mark.parametrize("name, frames", [
    (f"{CART}->{ITEM}->{TAX}", [CART, ITEM, TAX]),
    (f"{ITEM} in {CART}", [CART, ITEM]),
    ("shop.Cart::total->shop.Item::<init>", ["shop.Cart::total", "shop.Item::<init>"]),
    ("Box::operator->() const", None),
    ("Shop::Cart->total", None),
    ("block in Shop::build", None),
    ("JS:*a::b->c::d /a.js:1:1", None),
])
def test_an_inline_chain_in_a_perf_map(tmp_path, name, frames):
    rows = report(from_stacks(tmp_path, {("main", name): 1}), "--top-down")[1:]
    assert [row["function"] for row in rows] == (frames or [name])
    assert [bool(row["inlined"]) for row in rows] == [False] + [True] * (len(rows) - 1)
