#!/bin/sh
# Records a benchmark on two builds in turn, and compares them with `perfdata diff`.
# For a new job use `perfdata compare`, which finds smaller changes and stops when it is sure.
#
#   perf-gate.sh DIR BASE_COMMAND HEAD_COMMAND [FLAG...]
#
# Each command is a line of shell. The flags go to `perfdata diff`. DIR receives base.db, head.db,
# summary.md, diff.json and diff.html. With an empty BASE_COMMAND, the base is the base.db that DIR
# holds already, such as the head.db of an earlier job.
#
# Environment: RUNS (5) on each side, and PERF_FLAGS for `perf record`.
# Exit status: 0 no regression, 1 a regression, 2 any error.
set -u

die() {
    echo "perf-gate: $*" >&2
    exit 2
}

# Imports at once, while the binaries are still those that ran.
record() {
    # shellcheck disable=SC2086 # PERF_FLAGS is a list of words
    perf record -q -N ${PERF_FLAGS:--e cpu-clock -F 2000 -g} -o "$dir/$1.data" -- sh -c "$2" >&2 ||
        die "the $1 command failed, or could not be recorded"
    perfdata import "$dir/$1.data" -o "$dir/$1.db" --append --label "$1" >&2 || exit 2
    rm -f "$dir/$1.data"
}

[ $# -ge 3 ] || die "usage: perf-gate.sh DIR BASE_COMMAND HEAD_COMMAND [FLAG...]"
dir=$1 base=$2 head=$3
shift 3
mkdir -p "$dir" || exit 2
rm -f "$dir/head.db" "$dir/summary.md" "$dir/diff.json" "$dir/diff.html"
if [ -n "$base" ]; then
    rm -f "$dir/base.db"
elif [ ! -f "$dir/base.db" ]; then
    die "there is no BASE_COMMAND, and no $dir/base.db"
fi

# The sides take turns, and turns to go first, so that both meet the same machine.
for run in $(seq "${RUNS:-5}"); do
    [ $((run % 2)) -eq 1 ] || record head "$head"
    [ -z "$base" ] || record base "$base"
    [ $((run % 2)) -eq 0 ] || record head "$head"
done

for output in summary.md diff.json diff.html; do
    perfdata diff "$dir/base.db" "$dir/head.db" -o "$dir/$output" "$@"
    [ $? -le 1 ] || exit 2
done
perfdata diff "$dir/base.db" "$dir/head.db" "$@"
