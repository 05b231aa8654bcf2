"""Each manifest is judged by what training's own survey makes of it."""

import os

import numpy as np
import pytest
import soundfile

from tests import support
from tests.review.reviews import walk, whistle, write
from tfasc.config import loading
from tfasc.corpora.corpus import survey
from tfasc.corpora.groups import linking
from tfasc.files import csv_text, write_text
from tfasc.review import manifest, source
from tfasc.review.items import PROPOSAL, SUSPECT, Decision, Item, asked, full_path


def suspect(file, was, now, start=0.0, end=None):
    return Decision(Item(SUSPECT, asked(full_path(file), start, end, 1.0, was), (), (), 0.0), now)


def proposal(file, labels, start=0.0, end=None):
    return Decision(Item(PROPOSAL, asked(full_path(file), start, end, 1.0), (), (), 0.0), labels)


@pytest.fixture
def reviewed(tmp_path):
    """The corpus before and after some decisions, and the manifest's notes."""

    def apply(data, *decisions, **settings):
        store = {"feature_store": str(tmp_path / "store")}
        settings = {"corpus": str(data), **store, **settings}
        folder = tmp_path / "review"
        folder.mkdir(exist_ok=True)
        built = manifest.build(source.read(settings), decisions, folder)
        write_text(folder / "manifest.csv", built.text)
        after = survey(loading.load("default", {"corpus": folder / "manifest.csv", **store}))
        assert not after.errors
        return survey(loading.load("default", settings)), after, "\n".join(map(str, built.findings))

    return apply


def keys(corpus):
    return [(full_path(excerpt.path), excerpt.start, excerpt.end) for excerpt in corpus.excerpts]


def labels(corpus):
    return dict(zip(keys(corpus), (recording.label for recording in corpus.recordings)))


def groups(corpus):
    return {frozenset(keys(corpus)[index] for index in members) for members in linking.members(corpus.groups)}


def sides(corpus):
    named = keys(corpus)
    return [[{named[index] for index in side} for side in (fold.train, fold.test)] for fold in corpus.folds]


def whole(file):
    return full_path(file), 0, None


def events(corpus):
    return {
        os.path.basename(recording.file): {event[:3] for event in recording.events} for recording in corpus.recordings
    }


@pytest.fixture
def folders(own_corpus):
    (own_corpus / "manifest.csv").unlink()
    return own_corpus


def test_class_folders_keep_their_found_groups_and_only_what_was_decided_changes(folders, reviewed):
    wrong, broken = folders / "low-slow/place0-0.wav", folders / "high-slow/place1-1.wav"
    before, after, _ = reviewed(folders, suspect(wrong, ("low-slow",), ("low-quick",)))
    assert len(groups(before)) < len(before.recordings)
    assert groups(after) == groups(before)
    assert labels(after) == labels(before) | {whole(wrong): "low-quick"}
    _, after, _ = reviewed(folders, suspect(broken, ("high-slow",), None))
    assert labels(before).keys() - labels(after).keys() == {whole(broken)}


def test_short_ranges_beside_whole_clips_stay_scenes_and_join_the_training_side(corpus, reviewed, tmp_path):
    file = walk(tmp_path / "pool/walk.wav", 0)
    before, after, _ = reviewed(corpus, proposal(file, ("low-slow",), 1.0, 2.0), proposal(file, ("bird",), 7.0, 8.0))
    added = {(full_path(file), 1, 2): "low-slow", (full_path(file), 7, 8): "bird"}
    assert labels(after) == labels(before) | added
    assert groups(after) == groups(before) | {frozenset(added)}
    ((train, test),) = sides(before)
    assert sides(after) == [[train | set(added), test]]


def test_a_proposal_named_like_a_tested_group_is_not_trained_on(reviewed, tmp_path):
    rows = [("file", "label", "split")]
    for number, name in enumerate(["north", "south", "east", "west"]):
        for take in range(3):
            write(tmp_path / f"data/{name}_{take}.wav", support.noise(8000, 10 * number + take))
            rows.append((f"{name}_{take}.wav", "ab"[number % 2], "train" if number < 2 else "test"))
    write_text(tmp_path / "data/manifest.csv", csv_text(rows))
    file = write(tmp_path / "pool/west_7.wav", support.noise(8000, 99))
    _, after, _ = reviewed(tmp_path / "data", proposal(file, ("b",)))
    assert whole(file) in sides(after)[0][1]


def test_given_folds_devices_and_cities_are_kept_and_new_files_are_spread(corpus, reviewed, tmp_path):
    table = [
        {**row, "file": corpus / row["file"], "fold": row["group"][-1], "device": "phone", "city": row["split"]}
        for row in support.rows(corpus / "manifest.csv")
    ]
    data = support.write_rows(tmp_path / "folds.csv", [{k: v for k, v in row.items() if k != "split"} for row in table])
    files = [write(tmp_path / f"pool/{name}.wav", whistle(1, seed)) for seed, name in enumerate(["lark", "wren"])]
    before, after, _ = reviewed(data, *(proposal(file, ("bird",)) for file in files))
    new = set(map(whole, files))
    assert [[side - new for side in fold] for fold in sides(after)] == sides(before)
    assert sorted(len(test & new) for _, test in sides(after)) == [0, 0, 1, 1]
    assert {(each.file, each.device, each.city) for each in after.recordings} >= {
        each[:1] + each[3:5] for each in before.recordings
    }


def test_a_given_split_that_divides_found_groups_is_kept_with_its_warning(folders, reviewed, tmp_path):
    for file in sorted(folders.glob("*/*.wav")):
        home = tmp_path / "split" / ("test" if file.stem.endswith("-0") else "train") / file.parent.name
        home.mkdir(parents=True, exist_ok=True)
        file.rename(home / file.name)
    before, after, notes = reviewed(tmp_path / "split")
    assert sides(after) == sides(before)
    assert "may be inflated" in after.folds_note
    assert "lie on both sides" in notes


def test_a_test_corpus_becomes_the_test_side(folders, reviewed, tmp_path):
    for file in folders.glob("*/place3-*.wav"):
        (tmp_path / "other" / file.parent.name).mkdir(parents=True, exist_ok=True)
        file.rename(tmp_path / "other" / file.parent.name / file.name)
    before, after, _ = reviewed(folders, test_corpus=str(tmp_path / "other"))
    assert sides(after) == sides(before)


def test_a_new_class_waits_for_its_second_file(folders, reviewed, tmp_path):
    first, second = walk(tmp_path / "pool/monday.wav", 0), walk(tmp_path / "pool/friday.wav", 1)
    from_first = [proposal(first, ("bird",), 6.0, 7.0), proposal(first, ("bird",), 7.0, 8.0)]
    _, after, notes = reviewed(folders, *from_first)
    assert "bird" not in after.classes
    assert "All of the class bird is from one file" in notes
    _, after, notes = reviewed(folders, *from_first, proposal(second, ("bird",), 7.0, 8.0))
    assert list(labels(after).values()).count("bird") == 3
    assert not notes


def test_awkward_names_survive(folders, reviewed):
    (folders / "low-slow").rename(folders / "-6 dB, =loud")
    for number, name in enumerate(["back\\slash.wav", os.fsdecode(b"caf\xe9.wav"), 'a "b", c.wav']):
        (folders / f"low-quick/place{number}-0.wav").rename(folders / "low-quick" / name)
    before, after, _ = reviewed(folders)
    assert sorted(zip(after.digests, after.labels)) == sorted(zip(before.digests, before.labels))
    assert after.classes == before.classes


def test_decisions_that_the_corpus_has_outgrown_are_named(folders, reviewed, tmp_path):
    file = folders / "low-slow/place0-0.wav"
    before, after, notes = reviewed(
        folders,
        suspect(file, ("high-slow",), ("high-quick",)),
        proposal(folders / "low-slow/place0-1.wav", ("high-quick",)),
        proposal(tmp_path / "gone.wav", ("high-quick",)),
    )
    assert labels(after) == labels(before)
    assert all(name in notes for name in ("place0-0.wav", "place0-1.wav", "gone.wav does not exist"))


def test_with_several_labels_a_range_is_cut_to_a_clip(corpus, reviewed, tmp_path):
    table = [
        {"file": corpus / row["file"], "labels": row["label"].replace("-", ";"), "group": row["group"]}
        for row in support.rows(corpus / "manifest.csv")
    ]
    file, long_file = corpus / "low-slow/place0-0.wav", walk(tmp_path / "pool/walk.wav", 0)
    decisions = [suspect(file, ("low", "slow"), ()), proposal(long_file, ("bird", "low"), 6.0, 7.0)]
    before, after, _ = reviewed(support.write_rows(tmp_path / "lists.csv", table), *decisions)
    by_file = {recording.file: recording.labels for recording in after.recordings}
    (clip,) = (tmp_path / "review/clips").iterdir()
    expected = {recording.file: recording.labels for recording in before.recordings}
    assert by_file == expected | {str(file): (), str(clip): ("bird", "low")}
    assert np.array_equal(soundfile.read(clip)[0], soundfile.read(long_file)[0][48_000:56_000])


def test_events_are_relabelled_removed_and_added_and_the_background_stays(reviewed, tmp_path):
    data = tmp_path / "tracks"
    for seed, name in enumerate("abcde"):
        walk(data / f"{name}.wav", seed)
        (data / f"{name}.txt").write_text("" if name == "e" else "1\t2.5\tdog\n2\t4\tcar\n")
    before, after, _ = reviewed(
        data,
        suspect(data / "a.wav", ("dog",), ("car",), 1.0, 2.5),
        suspect(data / "b.wav", ("dog",), None, 1.0, 2.5),
        suspect(data / "b.wav", ("car",), None, 2.0, 4.0),
        suspect(data / "e.wav", (), ("dog",), 6.0, 8.0),
    )
    changed = {"a.wav": {(1, 2.5, "car"), (2, 4, "car")}, "b.wav": set(), "e.wav": {(6, 8, "dog")}}
    assert events(after) == events(before) | changed
    assert keys(after) == keys(before)


def test_one_long_file_of_scenes_keeps_its_blocks_when_a_clip_is_added(reviewed, tmp_path):
    long_file = write(tmp_path / "long/walk.wav", support.noise(100 * 8000))
    (tmp_path / "long/walk.txt").write_text("0\t50\tbus\n50\t100\tpark\n")
    clip = write(tmp_path / "pool/clip.wav", whistle(5, 0))
    before, after, _ = reviewed(
        tmp_path / "long", suspect(long_file, ("bus",), ("park",), 10.0, 19.0), proposal(clip, ("bus",))
    )
    assert labels(after) == labels(before) | {(full_path(long_file), 10, 19): "park", whole(clip): "bus"}
    assert [test - {whole(clip)} for _, test in sides(after)] == [test for _, test in sides(before)]


def test_published_folds_that_test_a_recording_twice_or_never_give_each_one_fold(reviewed, tmp_path):
    data = tmp_path / "tut"
    lines = [f"audio/a00{number}_0_10.wav\t{['bus', 'park'][number % 2]}\ta00{number}\n" for number in range(7)]
    for number in range(7):
        write(data / f"audio/a00{number}_0_10.wav", support.noise(8000, number))
    write_text(data / "meta.txt", "".join(lines))
    for fold, test in enumerate([(0, 1), (2, 3), (0, 4, 5)], 1):
        train = [line for number, line in enumerate(lines) if number not in test]
        write_text(data / f"evaluation_setup/fold{fold}_train.txt", "".join(train))
        write_text(data / f"evaluation_setup/fold{fold}_evaluate.txt", "".join(lines[number] for number in test))
    before, after, notes = reviewed(data)
    assert groups(after) == groups(before)
    assert [fold.test.tolist() for fold in after.folds] == [[0, 1, 6], [2, 3], [4, 5]]
    assert "2 recording(s) are tested by no fold or by several" in notes
