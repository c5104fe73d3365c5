"""Optimised C++ and Rust, all through their code, against llvm-symbolizer."""
import os
import pathlib
import shutil

import pytest

from agreement import compare
from images import Image, build, load
from support import need, run

CPP = r"""
#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <vector>
namespace { struct Word { std::string text; int count; }; }
int main(int count, char **words) {
    std::map<std::string, int> counts;
    std::for_each(words, words + count, [&](const char *word) { counts[word]++; });
    std::vector<Word> list;
    for (auto &pair : counts)
        list.push_back({pair.first, pair.second});
    std::function<bool(const Word &, const Word &)> more = [](auto &a, auto &b) { return a.count > b.count; };
    std::sort(list.begin(), list.end(), more);
    return list.at(0).count;
}
"""
RUST = """
use std::collections::BTreeMap;
fn main() {
    let mut counts = BTreeMap::new();
    std::env::args().for_each(|word| *counts.entry(word.to_lowercase()).or_insert(0) += 1);
    let mut list: Vec<_> = counts.into_iter().collect();
    list.sort_by_key(|pair| pair.1);
    println!("{:?}", list);
}
"""


def check(folder, image):
    need("llvm-symbolizer", "c++filt", "nm")
    ((_, start, size),) = image.segments
    addresses = range(image.bias + start, image.bias + start + size, size // 3000 + 1)
    db = load(folder, image.recording(addresses))
    count, differing = compare(db, str(image.path), image.path, image.path)
    assert count > 1000 and db.value("SELECT max(depth) FROM sample_frames") > 5
    assert len(differing) <= count / 1000, differing[:3]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp(tmp_path, compiler):
    check(tmp_path, build(tmp_path / "prog", CPP, compiler=compiler, suffix=".cc"))


@pytest.mark.parametrize("flags", [[], ["-Csymbol-mangling-version=v0"]])
def test_rust(tmp_path, flags):
    rustc = shutil.which("rustc", path=f"{os.environ['PATH']}:{pathlib.Path.home()}/.cargo/bin")
    if not rustc:
        pytest.skip("rustc is not installed")
    (tmp_path / "prog.rs").write_text(RUST)
    run(rustc, "-O", "-g", *flags, "prog.rs", cwd=tmp_path)
    check(tmp_path, Image(tmp_path / "prog"))
