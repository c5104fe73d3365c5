"""A command on a database says what is wrong with the recordings that its answer comes from."""
import pytest
import synth
from support import imported, perfdata


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Runs that lost nothing, nine samples in ten, and one in twenty."""
    folder = tmp_path_factory.mktemp("history")
    (folder / "tmp").mkdir()
    (folder / "tmp/perf-7.map").write_text("1000 20 work\n1020 20 main\n")
    for lost in 0, 900, 5:
        made = synth.Recording()
        made.mmap(7, 0x1000, 0x1000, "//anon")
        for _ in range(100):
            made.sample(7, 0x1008, [0x1028])
        if lost:
            made.add(2, made.pack("QQ", 1, lost))
        made.write(folder / str(lost))
    return imported(*(folder / name for name in ("0", "900", "5", "0", "0", "0")), "--symfs", folder).path


@pytest.mark.parametrize("words", [
    "report --recording N", "flamegraph -o - --recording N", "export --format folded --recording N",
    "script --recording N", "diff --base-label 1 --head-label N"])
def test_only_a_large_loss_in_the_chosen_recording_is_told(history, words):
    said = [perfdata(*words.replace("N", number).split(), history, status=None).stderr for number in "123"]
    assert ["900 of 1000 samples (90.0%) were lost; record with" in text for text in said] == [False, True, False]
    assert "lost" not in said[0] + said[2]


def test_a_tiny_loss_is_not_told_as_none(tmp_path):
    made = synth.Recording()
    for _ in range(2999):
        made.sample(7, 0x1008)
    made.add(2, made.pack("QQ", 1, 1))
    assert "1 of 3000 samples (under 0.1%) were lost" in perfdata("info", made.write(tmp_path / "r")).stdout


@pytest.mark.parametrize("words", [["report", "--sum"], ["trend"], ["query", "SELECT count(*) FROM samples"]])
def test_of_several_recordings_it_names_the_one(history, words):
    assert "in recording 2, 900 of 1000" in perfdata(words[0], history, *words[1:]).stderr


def test_a_recording_is_warned_of_once(history):
    assert perfdata("report", history.with_name("900")).stderr.count("were lost") == 1
