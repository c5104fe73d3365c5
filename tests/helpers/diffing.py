"""Runs of imaginary programs, and their comparison."""
import json
import random

import synth
from support import perfdata

PROGRAM = {"main;parse": 400, "main;parse;lex": 200, "main;render": 300, "main;render;draw": 100}


def stacks(counts):
    return {tuple(stack.split(";")): count for stack, count in counts.items() if count}


class Lab:
    def __init__(self, folder):
        self.folder, self.made, self.random = folder, 0, random.Random(1)

    def path(self, suffix):
        self.made += 1
        return self.folder / f"{self.made}{suffix}"

    def recording(self, counts, **options):
        return synth.write_stacks(self.path(".data"), stacks(counts), **options)

    def database(self, *recordings):
        path = self.path(".db")
        perfdata("import", *recordings, "-o", path, "--symfs", self.folder)
        return path

    def side(self, counts, runs=5, noise=0.01, **options):
        """A database of runs whose counts vary by `noise`."""
        return self.database(*(
            self.recording({stack: round(count * self.random.gauss(1, noise)) for stack, count in counts.items()},
                           **options) for _ in range(runs)))

    def diff(self, base, head, *flags, **options):
        """Each side is a path or counts. Returns the JSON, having checked the exit status against it."""
        sides = [self.side(side, **options) if isinstance(side, dict) else side for side in (base, head)]
        result = perfdata("diff", *sides, "--format", "json", "--symfs", self.folder, *flags, status=None)
        assert result.returncode in (0, 1), result.stderr
        found = json.loads(result.stdout)
        failed = found["regressions"] or not all(assertion["holds"] for assertion in found["assertions"])
        assert result.returncode == bool(failed) == (not found["passed"])
        return found

    def refusal(self, *arguments):
        result = perfdata("diff", "--symfs", self.folder, *arguments, status=2)
        assert not result.stdout
        return result.stderr


def names(entries):
    """The functions of some entries, without the total."""
    return sorted(entry["function"] for entry in entries if entry["function"])


def moves(found):
    return {entry["function"]: entry["moved_from"] for entry in found["moved"]}


def scaled(counts, factor):
    return {stack: round(count * factor) for stack, count in counts.items()}
