"""A label wins over an id, and only a plain integer can be an id."""
import json

import pytest
from diffing import Lab
from support import imported, perfdata


def labelled(lab, *runs):
    """A database of runs, each a label and a count of samples."""
    db = lab.path(".db")
    for label, count in runs:
        perfdata("import", lab.recording({"main;work": count}), "-o", db, "--append", "--label", label,
                 "--symfs", lab.folder)
    return db


@pytest.mark.parametrize("base, head", [("1.0", "2.0"), ("1", "2"), ("2", "1"), ("1e0", "02")])
def test_the_gate(tmp_path, base, head):
    db = labelled(Lab(tmp_path), *[(base, 200)] * 3, *[(head, 600)] * 3)
    assert "FAIL" in perfdata("diff", db, "--base-label", base, "--head-label", head, status=1).stdout
    assert "PASS" in perfdata("diff", db, "--base-label", head, "--head-label", base).stdout


@pytest.mark.parametrize("name, samples", [("1", 20), ("2", 20), ("3", 10), ("2.0", None), ("02", None), (" 2", None)])
def test_a_filter(tmp_path, name, samples):
    db = labelled(Lab(tmp_path), ("3", 10), ("1", 20), ("x", 30))
    result = perfdata("report", db, "--recording", name, status=0 if samples else 2)
    assert f" {samples} samples" in result.stdout if samples else "no recording has" in result.stderr


def test_a_label_in_one_database_wins_over_an_id_in_another(tmp_path):
    lab = Lab(tmp_path)
    base, unrelated, head = labelled(lab, ("1", 200)), labelled(lab, ("x", 900)), labelled(lab, ("y", 600))
    perfdata("diff", "--base", base, unrelated, "--head", head, "--base-label", "1", status=1)


def test_an_id_among_numeric_labels_is_noted(tmp_path):
    db = labelled(Lab(tmp_path), ("7", 200), ("8", 200))
    found = json.loads(perfdata("diff", db, "--base-label", "7", "--head-label", "2", "--format", "json").stdout)
    assert any("No run has the label 2" in note for note in found["notes"])


@pytest.mark.parametrize("blank", ["\r", "\r\n", " "])
def test_blanks_around_labels_and_tags_do_not_count(tmp_path, blank):
    """As from a file that was saved on Windows. The second recording has them as an earlier release stored them."""
    (tmp_path / "r").write_text("main 1\n")
    db = imported(tmp_path / "r", tmp_path / "r", f"--tag=commit{blank}={blank}4f2a{blank}", f"--label=main{blank}")
    assert db.rows("SELECT DISTINCT label, key, value FROM recordings, tags") == [("main", "commit", "4f2a")]
    with db.sql as sql:
        sql.execute("UPDATE _tags SET key = key || ?1, value = value || ?1 WHERE recording_id = 2", [blank])
        sql.execute("UPDATE _recordings SET label = label || ? WHERE id = 2", [blank])
    for end in "", blank:
        listed = perfdata("list", db.path, f"--tag=commit=4f2a{end}", f"--recording=main{end}", "--format=json")
        assert listed.stdout.count('"id"') == 2
    perfdata("relabel", db.path, f"--tag=commit{blank}", f"--set-tag=commit=5{blank}")
    assert db.rows("SELECT key, value FROM tags") == [("commit", "5")] * 2
