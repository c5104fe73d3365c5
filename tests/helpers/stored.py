"""Whole databases: reading all that their views say, and those of the first release."""
import contextlib
import lzma
import sqlite3

from support import DATA, perfdata

QUESTIONS = [["report"], ["report", "--top-down", "--min-percent", "0"], ["report", "--by", "line"], ["script"],
             ["report", "--by", "thread"], ["export", "--format", "firefox"], ["report", "--where", "cpu IS NULL OR 1"]]


def first_release_history(folder):
    """Five recordings: the demo with names, the three scenes, and the demo without names."""
    path = folder / "history.db"
    path.write_bytes(lzma.decompress((DATA / "release-1" / "history.db.xz").read_bytes()))
    return path


def public_columns(path):
    with contextlib.closing(sqlite3.connect(path)) as sql:
        views = sql.execute("SELECT name FROM sqlite_master WHERE type = 'view' AND name NOT GLOB '_*'").fetchall()
        return {view: [row[0] for row in sql.execute("SELECT name FROM pragma_table_info(?)", [view])]
                for (view,) in views}


def public_rows(path, columns=None):
    """Every row of every public view, with its ids, in an order that does not depend on the file."""
    with contextlib.closing(sqlite3.connect(path)) as sql:
        return {view: sorted(sql.execute(f"SELECT {', '.join(names)} FROM {view}"), key=repr)
                for view, names in (columns or public_columns(path)).items()}


def answers(path, recording):
    """What the program says of one recording, by way of its snapshot."""
    return [perfdata(command, path, "--recording", recording, *flags).stdout for command, *flags in QUESTIONS]
