"""Reviewing a run: its rankings, its pool, and training on the result."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import tfasc
from tests import support
from tests.review.reviews import WRONG, opened, walk, whistle, write
from tfasc.errors import UserError
from tfasc.recordings import Recording, TaskKind
from tfasc.review import opening, suspects
from tfasc.review.items import asked
from tfasc.review.source import Original
from tfasc.runs import record


def short(item):
    return "/".join(Path(item.file).parts[-2:])


def test_the_command_writes_both_rankings_and_names_what_it_cannot_read(run, tmp_path):
    walk(tmp_path / "pool/=walk.flac", 0)
    write(tmp_path / "pool/clip.wav", whistle(1.3, 1))
    (tmp_path / "pool/broken.wav").write_bytes(b"RIFF")
    (tmp_path / "pool/notes.txt").write_text("windy")
    done = support.command("review", run, "--unlabelled", tmp_path / "pool", "--csv")
    assert done.returncode == 0, done.stderr
    assert "broken.wav" in done.stderr
    assert "1 file(s) are not audio: notes.txt" in done.stderr

    ranked, proposed = map(support.rows, done.stdout.splitlines())
    assert len(ranked) == 54
    assert {row["file"].split("scenes/")[1]: row["label"] for row in ranked[:5]}.items() >= WRONG.items()
    ranges = sorted((Path(row["file"]).name, row["start"], row["end"]) for row in proposed)
    assert ranges == [*(("=walk.flac", f"{start}.0", f"{start + 1}.0") for start in range(8)), ("clip.wav", "", "")]
    whistles = [row for row in proposed if row["start"] in ("", "6.0", "7.0")]
    assert [row["known"] for row in whistles] == ["false"] * 3
    assert sum(row in whistles for row in proposed[:2]) == 1


def test_a_second_round_keeps_every_decision_asks_nothing_again_and_can_undo(run, train, tmp_path):
    pool = tmp_path / "pool"
    walk(pool / "monday.wav", 0)
    walk(pool / "friday.wav", 1)
    with opened(run, pool) as session:
        wrong = [item for item in session.suspects if short(item) in WRONG]
        kept, dropped = [item for item in session.suspects if item not in wrong][:2]
        birds = [item for item in session.proposals if item.recording.start >= 6]
        passed_over = next(item for item in session.proposals if item not in birds)
        session.decide(kept, kept.labels)
        session.decide(passed_over, None)
        for item in wrong:
            session.decide(item, [Path(item.file).parent.name.upper()])
        for item, spelling in zip(birds, ["bird", "Bird ", "bird", "bird"], strict=True):
            session.decide(item, [spelling])
        session.decide(dropped, None)
        session.write_manifest()
        first_round = session.history
        options = shlex.split(session.folder.training_command())[2:]
    assert options[::2] == ["--config", "--data", "--out"]
    train(options[1], options[5], data=options[3])
    assert tfasc.load(run).predict(whistle(1, 0), support.RATE).label == "bird"
    assert len(record.read(run).recordings) == 54 + 4 - 1

    moved = run.rename(tmp_path / "moved")
    with opened(moved, pool) as session:
        assert session.history == first_round
        assert len(session.suspects) == 54 - 4
        assert len(session.proposals) == 16 - 5
        session.undo(dropped)
        session.write_manifest()
    table = support.rows(moved / "review/manifest.csv")
    assert len(table) == 54 + 4
    assert all(row["label"] in ("bird", Path(row["file"]).parent.name) for row in table)


def test_training_says_when_it_leaves_the_decisions_out(run, train, capsys):
    def notes_of_training_on(data):
        train(run / "config.yaml", run, data=data, quiet=False)
        return capsys.readouterr().err

    with opened(run) as session:
        session.write_manifest()
        assert "tfasc review" not in notes_of_training_on(None)
        session.decide(session.suspects[0], None)
        session.write_manifest()
    assert f"are not used. To train on them, give --data {run}/review/manifest.csv" in notes_of_training_on(None)
    assert "tfasc review" not in notes_of_training_on(run / "review/manifest.csv")


def test_the_pool_is_scanned_again_only_where_it_changed(run, tmp_path, monkeypatch):
    pool = tmp_path / "pool"
    walk(pool / "monday.wav", 0)
    with opened(run, pool) as session:
        first = session.proposals
    with monkeypatch.context() as patch:
        patch.setattr(opening, "open_model", lambda folder: pytest.fail("The model was opened."))
        with opened(run, pool) as session:
            assert session.proposals == first
    write(pool / "monday.wav", whistle(2.6, 0))
    with opened(run, pool) as session:
        assert sorted((item.recording.start, item.recording.end) for item in session.proposals) == [
            (0, 1),
            (1, 2),
            (2, 2.6),
        ]
    (run / "review/pool.sqlite").write_bytes(b"damaged" * 100)
    with opened(run, pool) as session:
        assert len(session.proposals) == 3


def test_audio_of_the_corpus_is_not_proposed(run, corpus, capsys):
    with opened(run, corpus / "low-slow") as session:
        assert sorted(map(short, session.proposals)) == [f"low-slow/place3-{take}.wav" for take in range(3)]
    assert "9 file(s) are in the corpus" in capsys.readouterr().err


def test_the_training_side_of_a_given_split_is_ranked_too(trained, tmp_path):
    run = shutil.copytree(trained.out, tmp_path / "run", ignore=shutil.ignore_patterns("fits", "models", "tensorboard"))
    with opened(run) as session:
        assert len(session.suspects) == 72


def test_mistakes_are_refused_and_an_edited_manifest_is_not_replaced(run, tmp_path):
    def refusal(*arguments):
        with pytest.raises(UserError) as caught, opened(*arguments):
            pass
        return str(caught.value)

    assert "is not a run" in refusal(tmp_path)
    assert "does not exist" in refusal(run, tmp_path / "nowhere")
    (tmp_path / "empty").mkdir()
    assert "holds no audio" in refusal(run, tmp_path / "empty")
    with opened(run) as session:
        assert "another process" in refusal(run)
        for names in ([], ["a", "b"], [" "], ["bus;dog"], ["\x1b[2J"]):
            with pytest.raises(UserError):
                session.decide(session.suspects[0], names)
        session.write_manifest()
    with (run / "review/manifest.csv").open("a") as file:
        file.write("mine.wav,bus,mine\n")
    assert "is not as tfasc wrote it" in refusal(run)
    assert "mine.wav" in (run / "review/manifest.csv").read_text()


def test_among_events_an_unheard_one_and_an_unmarked_one_come_first():
    heard = {"car": [(1, 3), (12, 14)], "dog": [(5, 7)]}
    marked = [("car", 1, 3), ("car", 5, 7), ("dog", 5, 7)]
    windows, posteriors = [], []
    for start in range(16):
        labels = tuple(name for name, first, last in marked if first <= start < last)
        windows.append(Recording("/a.wav", start=start, end=start + 1, seconds=1, labels=labels))
        posteriors.append([0.9 if any(a <= start < b for a, b in spans) else 0.05 for spans in heard.values()])
    answers = record.Record(windows, ["car", "dog"], True, 1, "lda", np.array(posteriors), np.array(posteriors) > 0.5)
    rows = [asked("/a.wav", start, end, end - start, (name,)) for name, start, end in marked]
    corpus = Original(rows, {}, task=TaskKind.EVENTS, between="background", folds=[], is_in_blocks=False)
    ranked = [
        (item.recording.start, item.recording.end, item.labels, item.predicted)
        for item in suspects.rank(answers, corpus)
    ]
    assert ranked[:2] == [(5, 7, ("car",), ()), (12, 14, (), ("car",))]
    assert len(ranked) == 4


def test_classes_that_differ_only_in_the_case_of_a_symbol_stay_apart(run):
    with opened(run) as session:
        decided = [session.decide(item, [name]) for item, name in zip(session.suspects, ["CM7", "Cm7", "CM7"])]
    assert [decision.labels for decision in decided] == [("CM7",), ("Cm7",), ("CM7",)]
