"""Decisions follow their audio, and warnings follow the corpus."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests import support
from tests.review.reviews import CONFIG, opened, walk, whistle, write
from tfasc import runs
from tfasc.corpora import demo
from tfasc.exporting import card
from tfasc.inference import stored
from tfasc.review.journal import Journal

HELD_OUT = "nothing was held out"


def listed(session):
    session.write_manifest()
    return {"/".join(Path(row["file"]).parts[-2:]): row["label"] for row in support.rows(session.folder.manifest)}


def without_digests(journal):
    """As 0.2.0 wrote it."""
    entries = [json.loads(line) for line in journal.read_text().splitlines()]
    for entry in entries:
        del entry["item"]["digest"]
    journal.write_text("".join(f"{json.dumps(entry)}\n" for entry in entries))


@pytest.fixture
def folders(own_corpus):
    (own_corpus / "manifest.csv").unlink()
    return own_corpus


@pytest.mark.parametrize("is_format_1", [False, True])
def test_five_dropped_recordings_stay_dropped_when_the_corpus_moves(folders, train, tmp_path, is_format_1):
    run = train(CONFIG, tmp_path / "run", data=folders).out
    with opened(run) as session:
        for item in session.suspects[:5]:
            session.decide(item, None)
        renamed = session.suspects[0]
        expected = listed(session)
    assert len(expected) == 72 - 5
    if is_format_1:
        without_digests(run / "review/decisions.jsonl")
    Path(renamed.file).rename(Path(renamed.file).with_name("other.wav"))
    train(CONFIG, run, data=folders.rename(tmp_path / "elsewhere"))
    with opened(run) as session:
        assert listed(session) == expected
        assert (session.tally(), len(session.suspects)) == ({"dropped": 5}, 72 - 5)
        session.undo(session.history[-1].item)
    with opened(run) as session:
        assert len(listed(session)) == 72 - 4


def test_a_decision_spares_other_audio_in_its_place_and_the_twin_of_a_deleted_file(folders, train, tmp_path):
    twin, replaced = folders / "low-slow/twin.wav", folders / "high-slow/place1-1.wav"
    shutil.copy(folders / "low-slow/place0-0.wav", twin)
    run = train(CONFIG, tmp_path / "run", data=folders).out
    with opened(run) as session:
        for item in session.suspects:
            if Path(item.file) in (twin, replaced):
                session.decide(item, None)
    twin.unlink()
    write(replaced, whistle(1, 0))
    with opened(run) as session:
        assert len(listed(session)) == 72
        assert session.tally() == {"dropped": 1, "not applied": 1}


def test_labelled_proposals_follow_a_pool_that_moves(run, tmp_path):
    walk(tmp_path / "pool/monday.wav", 0)
    with opened(run, tmp_path / "pool") as session:
        session.decide(session.proposals[0], ["low-slow"])
    (tmp_path / "pool").rename(tmp_path / "moved")
    walk(tmp_path / "moved/a/monday.wav", 1)
    with opened(run) as session:
        assert session.tally() == {"not applied": 1}
    with opened(run, tmp_path / "moved"):
        pass
    with opened(run) as session:
        assert listed(session)["moved/monday.wav"] == "low-slow"


def test_a_journal_of_format_2_opens_with_its_move():
    history = Journal(support.ROOT / "tests/fixtures/review-format-2").history
    assert [(each.item.file, each.item.recording.channel, each.labels) for each in history] == [
        ("/data/moved/hum1.wav", 2, None)
    ]
    assert history[0].item.recording.digest == "5f0c1d9a7be2436088aa"


def test_pieces_of_one_recording_are_said_to_hold_nothing_out_before_and_after_a_review(train, tmp_path):
    for number, name in enumerate(["park", "street"], 1):
        sound = demo.scene(500 * number, 2, 10 * support.RATE, support.RATE, np.random.default_rng(number))
        for piece, samples in enumerate(np.split(sound, 10)):
            write(tmp_path / f"data/{name}/walk{number}_{piece:03}.wav", samples)
    run = tmp_path / "run"

    def check(result):
        assert f"by file, but {HELD_OUT}." in str(result)
        assert [HELD_OUT in each["message"] for each in result.metrics["findings"]].count(True) == 1
        model_card = card.text(runs.read_index(run)["deployed"], stored.read_facts(runs.deployed_model(run)))
        for text in (str(result), model_card, (run / "report.html").read_text(), (run / "results.md").read_text()):
            assert f"So {HELD_OUT} for them" in text

    check(train(CONFIG, run, data=tmp_path / "data"))
    with opened(run) as session:
        session.decide(session.suspects[0], None)
        assert len(listed(session)) == 19
    assert HELD_OUT in support.rows(run / "review/manifest.csv")[0]["warning"]
    check(train(run / "config.yaml", run, data=run / "review/manifest.csv"))
