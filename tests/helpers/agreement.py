"""Compares a database's frames with what llvm-symbolizer says of the same addresses.

Run as `agreement.py DB` to measure a recording of your own.

Both sides' names are spelled by one demangler, c++filt. Where several symbols cover an address,
each is a right name for the outermost function. An inlined C function may go by its name in the
source, where llvm-symbolizer gives an assembler alias. Where a function has no linkage name,
llvm-symbolizer gives its bare name, which ours must hold as a whole part. A part such as `.cold`
has its function's name, and the word that tells namesakes apart is ignored.
"""
import collections
import json
import os
import pathlib
import re
import sys

from support import Database, run


def demangled(names):
    names = sorted(set(names))
    mangled = [name for name in names if name.startswith(("_Z", "_R"))]
    plain = run("c++filt", "--no-verbose", "--no-recurse-limit", input="\n".join(mangled) + "\n").stdout.split("\n")
    spelled = {name: name.split("@")[0] for name in names} | dict(zip(mangled, plain))
    return {name: re.sub(r"( \[clone )?\.(cold|part\.\d).*", "", text) for name, text in spelled.items()}


def same_function(ours, allowed, theirs):
    """gcc spells the arguments of a template in another way than the demangler, so they do not count."""
    ours = ours and re.sub(r" \[[\w.-]+(:\d+(#\d+)?)?\]$", "", ours)
    bare = theirs["FunctionName"]
    return ours in allowed or bool(ours and not bare.startswith(("_Z", "_R"))
                                   and re.search(rf"(^|::| ){re.escape(bare.split('<')[0])}([<(]|$)", ours))


def address_of(path):
    segments = [[int(number, 16) for number in found] for found in
                re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", run("readelf", "-lW", path).stdout)]
    return lambda offset: next(offset - start + address for start, address, size in segments
                               if start <= offset < start + size)


def symbolize(path, addresses, names):
    text = run("llvm-symbolizer", f"--obj={path}", "--no-demangle", "--output-style=JSON", f"--functions={names}",
               input="".join(f"{address:#x}\n" for address in addresses), timeout=600).stdout
    return [json.loads(line)["Symbol"] for line in text.splitlines()]


def aliases_of(path):
    """From each symbol's name to those of all symbols at its address."""
    at, aliases = collections.defaultdict(set), collections.defaultdict(set)
    for address, name in re.findall(r"(?m)^(\w+) [tTwWi] (\S+)", run("nm", path).stdout):
        at[address].add(name)
    for names in at.values():
        for name in names:
            aliases[name] |= names
    return aliases


def our_chains(db, path):
    """By the offset that was looked up."""
    chains, depths = {}, {}
    for stack, depth, offset, function, file, line in db.rows(
            "SELECT stack_id, depth, offset - (kind = 'return'), function, file, line FROM stack_frames "
            "WHERE object = ? AND stack_id IN (SELECT stack_id FROM samples) ORDER BY 1, 2", path):
        depths.setdefault((stack, offset), {})[depth] = (function, file, line)
    outer = {(stack, depth) for stack, depth in db.rows(
        "SELECT stack_id, depth FROM stack_frames WHERE object = ? AND NOT inlined "
        "AND stack_id IN (SELECT stack_id FROM samples)", path)}
    for (stack, offset), levels in depths.items():
        last = min(depth for depth in levels if (stack, depth) in outer)  # recursion repeats the frame
        chains[offset] = [place for depth, place in levels.items() if depth <= last]
    return chains


def same_file(ours, theirs):
    """llvm-symbolizer 14 puts a relative compilation folder before itself."""
    return os.path.normpath(theirs) in (os.path.normpath(ours), os.path.normpath(f"{os.path.dirname(ours)}/{ours}"))


def compare(db, path, file, debug_file):
    """The number of an object's distinct frames that have debug information, and those that differ."""
    chains = our_chains(db, path)
    addresses = list(map(address_of(file), chains))
    linkage, short = (symbolize(debug_file, addresses, names) for names in ("linkage", "short"))
    for chain, plain in zip(linkage, short):  # with linkage names, the symbol table fills in a missing file
        chain[-1]["FileName"] = plain[-1]["FileName"]
    aliases = aliases_of(debug_file)
    spelling = demangled([*aliases, *(level["FunctionName"] for chain in linkage for level in chain)])
    count, differing = 0, []
    for address, ours, theirs, plain in zip(addresses, chains.values(), linkage, short, strict=True):
        if not theirs[0]["FileName"] and not ours[0][1]:
            continue
        count += 1
        names = [{spelling[level["FunctionName"]] or None} for level in theirs]
        names[-1] |= {spelling[alias] for alias in aliases[theirs[-1]["FunctionName"]]}
        for allowed, level, source in zip(names[:-1], theirs, plain):
            if not level["FunctionName"].startswith(("_Z", "_R")):
                allowed.add(source["FunctionName"])
        if len(ours) != len(theirs) or not all(
                same_function(function, allowed, level) and (line or 0) == level["Line"]
                and same_file(source or "", level["FileName"])
                for (function, source, line), allowed, level in zip(ours, names, theirs)):
            differing.append((hex(address), ours, [(spelling[level["FunctionName"]], level["FileName"], level["Line"])
                                                   for level in theirs]))
    return count, differing


def main():
    db = Database(pathlib.Path(sys.argv[1]))
    for path, file, debug_file in db.rows("SELECT DISTINCT path, file, debug_file FROM objects "
                                          "WHERE debug_file NOTNULL AND path LIKE '/%'"):
        count, differing = compare(db, path, file, debug_file)
        print(f"{path}: {count - len(differing)} of {count} frames agree")
        for address, ours, theirs in differing:
            print(f"  {address}\n    ours:   {ours}\n    theirs: {theirs}")


if __name__ == "__main__":
    main()
