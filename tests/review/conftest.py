import shutil

import pytest
from filelock import FileLock

from tests import support
from tests.review.reviews import CONFIG, EVENTS_CONFIG, WRONG, hidden, scape


@pytest.fixture(scope="session")
def mislabelled(common, corpus, train):
    """A run on the first three places, with the labels in WRONG. Read only."""
    with FileLock(common / "mislabelled.lock"):
        table = [
            {"file": corpus / row["file"], "label": WRONG.get(row["file"], row["label"]), "group": row["group"]}
            for row in support.rows(corpus / "manifest.csv")
            if row["split"] == "train"
        ]
        manifest = common / "mislabelled.csv"
        if not manifest.exists():
            support.write_rows(manifest, table)
        return train(CONFIG, common / "mislabelled", data=manifest).out


@pytest.fixture
def run(mislabelled, tmp_path):
    return shutil.copytree(mislabelled, tmp_path / "run")


@pytest.fixture(scope="session")
def wrongly_marked(common, train):
    """A run on tracks and examples. In 0.wav a cry at 24.3 s is marked as a dog, and in 1.wav it is not marked."""
    tracks = common / "tracks"
    with FileLock(common / "tracks.lock"):
        if not tracks.exists():
            for number in range(6):
                events = [(2, 5, "dog"), (9, 12, "cry"), (19.5, 21.5, "dog"), (24.3, 28.2, "cry")]
                file = scape(tracks / f"{number}.wav", [(*event, 0.1) for event in events], number)
                events[-1:] = {0: [(24.3, 28.2, "dog")], 1: []}.get(number, events[-1:])
                file.with_suffix(".txt").write_text("".join(f"{start}\t{end}\t{name}\n" for start, end, name in events))
            for number, (folder, name) in enumerate([("cry", "cry"), ("dog", "dog"), ("dog", "cry")]):
                scape(tracks / folder / f"{'abc'[number]}.wav", [(0, 2, name, 0.2)], 10 + number, seconds=2)
        return train(EVENTS_CONFIG, common / "wrongly-marked", data=tracks).out


@pytest.fixture
def events_run(wrongly_marked, tmp_path):
    return shutil.copytree(wrongly_marked, tmp_path / "run")


@pytest.fixture(scope="session")
def field(common, train):
    """A folder with `unlabelled` audio, a `run` on two examples of each class, and what that `found`. Read only."""
    folder = common / "field-to-check"
    with FileLock(common / "field-to-check.lock"):
        if not folder.exists():
            for number in range(8):
                scape(folder / f"unlabelled/{number}.wav", hidden(number), number, seconds=22)
            for number, name in enumerate(["cry", "dog"] * 2):
                scape(folder / f"examples/{name}/{'abcd'[number]}.wav", [(0, 1, name, 0.5)], 20 + number, seconds=1)
            train(EVENTS_CONFIG, folder / "run", data=folder / "examples", unlabelled=folder / "unlabelled")
            done = support.command(
                "detect", folder / "run", folder / "unlabelled", "--out", folder / "found", "--workers", 1
            )
            assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture
def detector(field, tmp_path):
    return shutil.copytree(field / "run", tmp_path / "run")
