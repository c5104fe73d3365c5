"""What a program that follows the manuals of the first two releases relies on: flags, exit statuses and JSON keys."""
import json
import lzma
import re
import shlex
import shutil

from support import DATA, perfdata

# The forms that those manuals show. Each line may use what an earlier one made.
COMMANDS = """
    import --debug-dir .
    import perf.data -o stripped.db
    symbolize stripped.db --debug-dir .
    import perf.db --no-code -o to-send.db
    import perf.data perf.data perf.data --append -o runs.db --debug-dir . --label main --tag commit=a --tag host=b
    import perf.db perf.db perf.db --append -o runs.db --label feature --tag commit=c
    info runs.db --recording 3
    list runs.db --tag host=b --format json
    report --format json
    report perf.db --limit 4 --my-code --show malloc --format json
    report perf.db --top-down --comm 'd*' --from 0.01 --to 3 --format json
    report perf.db --calls sort --format json
    report perf.db --by line -n 2 --format json
    report perf.db --by thread --format json
    report history.db --recording named --source sort --format json
    report runs.db --tag commit=a --sum --format json
    report history.db --recording waits --event wall --top-down --format json
    annotate perf.db sort --format json
    latency history.db --recording waits --format json
    flamegraph history.db --recording waits --event wall -o wall.html
    export perf.db --format pprof -o profile.pb.gz
    export perf.db --format speedscope
    script perf.db
    dump perf.data
    query perf.db --schema
    query perf.db 'SELECT comm, count(*) FROM samples GROUP BY 1' --format json
    diff perf.db perf.db --format json
    diff --base perf.db perf.db --head perf.db perf.db --paired --budget doc/ci/perf.budget -o a.md -o a.json -o a.html
    diff runs.db --base-label main --head-label feature --format json
    diff runs.db --base-tag commit=a --head-tag commit=c --format json
    diff perf.db --base-to 0.1 --head-from 0.1 --format json
    diff perf.db --base-where 'id % 2' --head-where 'NOT id % 2' --format json
    diff old.folded new.folded --format json
    trend runs.db --order-by commit --format json
    trend runs.db -o trend.html
    relabel runs.db --tag commit=a --label release --set-tag version=2.1 --unset-tag host
    reduce runs.db --keep 2
    remove runs.db --recording 6
    remove runs.db --tag commit=a
"""


def keys_of(value, path=""):
    if isinstance(value, dict):
        return {found for key, item in value.items() for found in (f"{path}.{key}", *keys_of(item, f"{path}.{key}"))}
    return {found for item in value for found in keys_of(item, path)} if isinstance(value, list) else set()


def promises(folder):
    """The folder has the release's doc/. Returns a line for each fact."""
    shutil.copy(DATA / "demo", folder)
    shutil.copy(DATA / "demo.data", folder / "perf.data")
    (folder / "history.db").write_bytes(lzma.decompress((DATA / "release-2/history.db.xz").read_bytes()))
    (folder / "old.folded").write_text("main;parse 3000\nmain;draw 60000\n")
    (folder / "new.folded").write_text("main;parse 9000\nmain;draw 60000\n")
    for command in re.findall(r"^  (\w+)", perfdata("--help").stdout, re.M):
        usage = perfdata(command, "--usage").stdout
        yield from (f"{command} takes {flag}" for flag in re.findall(r"\[(--[\w-]+|-\w(?= ))", usage))
    for line in map(str.strip, COMMANDS.strip().splitlines()):
        result = perfdata(*shlex.split(line), cwd=folder, status=None)
        yield f"{line}: exits with {result.returncode}"
        if line.endswith("--format json") and result.stdout:
            yield from (f"{line}: has {key}" for key in sorted(keys_of(json.loads(result.stdout))))
