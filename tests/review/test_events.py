"""Reviewing a run of events: its marks, its examples, and new audio."""

from pathlib import Path

import pytest

from tests import support
from tests.review.reviews import marks_in, opened, scape
from tfasc.errors import UserError
from tfasc.recordings import Event
from tfasc.review.items import DETECTION, Edit
from tfasc.review.journal import Journal

WRONG, RIGHT = Event(24.3, 28.2, "dog"), Event(24.0, 28.0, "cry")


def doubts(session):
    """By the name of their file, the items on which the model disagrees."""
    disputed = [item for item in session.suspects if item.predicted != item.labels]
    return {Path(item.file).name: item for item in reversed(disputed)}, len(disputed)


def test_a_wrong_mark_a_missing_one_and_a_wrong_example_are_each_asked_once(events_run):
    with opened(events_run) as session:
        by_file, count = doubts(session)
    questions = {name: (item.labels, item.predicted) for name, item in by_file.items()}
    assert questions == {"0.wav": (("dog",), ("cry",)), "1.wav": ((), ("cry",)), "c.wav": (("dog",), ("cry",))}
    assert count == 3


def test_edits_follow_each_other_last_and_are_undone_one_at_a_time(events_run):
    with opened(events_run) as session:
        by_file, _ = doubts(session)
        neighbour = next(item for item in session.suspects if item.recording.id.endswith("0.wav#t=19.5,21.5"))
        session.decide(by_file["c.wav"], ["cry"])
        session.edit(neighbour, [WRONG], [RIGHT._replace(label="CRY")])
        session.edit(neighbour, [RIGHT], [RIGHT._replace(end=99)])
        with pytest.raises(UserError, match=r"within the 30\.0 s"):
            session.edit(neighbour, [], [Event(31, 32, "dog")])
    with opened(events_run) as session:
        assert set(doubts(session)[0]) == {"1.wav"}
        assert session.tally() == {"relabelled": 2}
        assert marks_in(session.folder.manifest, "0.wav")[2:] == [(19.5, 21.5, "dog"), (24, 30, "cry")]
        (example,) = [row for row in support.rows(session.folder.manifest) if row["file"].endswith("c.wav")]
        assert (example["labels"], example["start"]) == ("cry", "")
        session.undo(neighbour)
        session.write_manifest()
        assert marks_in(session.folder.manifest, "0.wav")[-1] == (24, 28, "cry")


def test_labels_alone_as_the_first_format_has_them_replace_each_other(events_run):
    with opened(events_run) as session:
        wrong = doubts(session)[0]["0.wav"]
        for labels in (["cat"], None, ["cry"]):
            session.decide(wrong, labels)
        session.write_manifest()
        assert marks_in(session.folder.manifest, "0.wav")[2:] == [(19.5, 21.5, "dog"), (24.3, 28.2, "cry")]


def test_a_labelled_proposal_is_an_event_in_a_clip(events_run, tmp_path):
    file = scape(tmp_path / "pool/new.wav", [(0, 6, "cry", 0.1)], 30, seconds=6)
    with opened(events_run, file.parent) as session:
        item = session.proposals[0]
        session.decide(item, item.predicted)
        session.write_manifest()
        assert marks_in(session.folder.manifest, f"{item.id}.wav") == [(0, item.recording.seconds, "cry")]


def test_a_stored_journal_with_an_edit_and_a_detection_opens():
    edited, checked = Journal(support.ROOT / "tests/fixtures/review-format-2-events").history
    assert edited.edit == Edit((WRONG,), (RIGHT,))
    assert (checked.item.kind, checked.item.labels, checked.labels) == (DETECTION, ("dog",), ())
