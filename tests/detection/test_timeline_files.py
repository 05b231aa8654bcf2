import csv
import errno
import os
from pathlib import Path

import pytest

from tests.detection.seasons import Meter, record, two_sites
from tfasc.report import plots


@pytest.fixture(autouse=True)
def quick_pictures(monkeypatch):
    monkeypatch.setattr(plots, "timeline", lambda *_: None)
    monkeypatch.setattr(plots, "render", lambda *_: b"picture")


def tracks(out):
    return sorted(path.relative_to(out).as_posix() for path in out.rglob("*.labels.txt"))


def selections(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def test_folders_are_mirrored_and_a_second_run_adds_nothing(tmp_path):
    audio, out = two_sites(tmp_path / "audio"), tmp_path / "out"
    record(audio / "south/20260412_070000.flac")
    record(audio / f"{'a' * 250}.wav")
    for _ in range(2):
        done = Meter().run("predict", audio, "--timeline", "--out", out)
        assert (done.returncode, "a.wav cannot be written" in done.stderr) == (2, True)
    names = [
        "north/20260412_050000",
        "south/20260412_050000",
        "south/20260412_070000.WAV",
        "south/20260412_070000.flac",
    ]
    assert tracks(out) == [f"{name}.labels.txt" for name in names]
    (selection,) = selections(out / f"{names[1]}.Table.1.selections.txt")
    assert selection["Begin Path"] == str(audio / f"{names[1]}.WAV")


def test_a_raven_table_holds_no_background_and_no_formula(tmp_path):
    path = record(tmp_path / "a.wav", (0, 2, 0.9), (2, 4, -0.9), seconds=5)
    Meter(["=1+1", "background"], None).run("predict", path, "--timeline", "--min-confidence=0.5", "--out", tmp_path)
    assert [row["Annotation"] for row in selections(tmp_path / "a.Table.1.selections.txt")] == ["'=1+1"]


def test_a_full_disk_leaves_no_empty_track(tmp_path, monkeypatch):
    def full(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path = record(tmp_path / "a.wav", (2, 3, 0.9))
    monkeypatch.setattr(Path, "write_bytes", full)
    assert "Free some space" in Meter().run("predict", path, "--timeline", "--out", tmp_path / "out").stderr
    assert not list((tmp_path / "out").iterdir())
