import itertools

import numpy as np
import pytest
import scipy.signal

from tests.encoding import write
from tests.support import noise, rows, write_rows
from tfasc.config import loading
from tfasc.corpora.corpus import survey
from tfasc.corpora.groups import likeness
from tfasc.findings import Severity, messages
from tfasc.recordings import GIVEN, NAMES, OWN_FILE, SOUND

LABELS = ("dog", "sea waves")


def surveyed(folder, **settings):
    return survey(loading.load("default", {"corpus": folder, **settings}), remember=False)


def partition(keys):
    return {frozenset(np.flatnonzero(np.array(keys) == key).tolist()) for key in set(keys)}


def in_a_room(source, seed):
    """Noise with the resonances of one place."""
    response = np.random.default_rng([1, source]).standard_normal(60)
    return scipy.signal.lfilter(response / 8, 1, noise(24_000, seed))


def make(folder, pattern, sources=4, clips=3, sound=lambda source, seed: noise(4000, seed)):
    """Returns each file's source. Unless `sound` says otherwise, all sound alike."""
    truth = {}
    for count, (label, take, clip) in enumerate(itertools.product(LABELS, range(sources), range(clips))):
        source = count // clips
        scattered = 10_000 + count * 7919 % 80_000
        name = pattern.format(label=label, source=source, take=take, clip=clip, count=count, scattered=scattered)
        write(folder / label / name, sound(source, count))
        truth[f"{label}/{name}"] = source
    return truth


@pytest.mark.parametrize(
    ("pattern", "clue"),
    [
        ("walk{source}_00{clip}.wav", "file names"),
        ("a00{source}_{clip}0_{clip}9.wav", "file names"),
        ("4-19926{source}-{clip}.wav", "file names"),
        ("10003{source}-3-{clip}-0.wav", "file names"),
        ("{label} {take} part{clip}.wav", "file names"),
        ("place{source}/{count}.wav", "sub-folders"),
        ("audio/2024/place{source}/deeper{clip}/x.wav", "sub-folders"),
    ],
)
def test_groups_are_found_from_paths(tmp_path, pattern, clue):
    truth = make(tmp_path, pattern)
    corpus = surveyed(tmp_path)
    assert partition(corpus.groups.tolist()) == partition([truth[r.file] for r in corpus.recordings])
    assert f"8 groups, found from {clue}" in corpus.folds_note


@pytest.mark.parametrize(
    "pattern",
    [
        "{label}_{count:03}.wav",
        "bark_{count:03}.wav",
        "IMG_{count:04}.wav",
        "rec_{count}.wav",
        "{count:04}.wav",
        "New Recording {count}.wav",
        "{take}-{scattered}-A.wav",
        "audio/{count}.wav",
    ],
)
def test_counters_and_mere_similarity_make_no_groups(tmp_path, pattern):
    make(tmp_path, pattern)
    corpus = surveyed(tmp_path)
    assert corpus.groups.tolist() == list(range(24))
    assert "by file" in corpus.folds_note


def test_counters_of_two_recorders_are_not_two_groups(tmp_path):
    make(tmp_path, "IMG_{count}.wav")
    make(tmp_path, "rec_{count}.wav", sound=lambda source, seed: noise(4000, 100 + seed))
    assert surveyed(tmp_path).groups.max() == 47


@pytest.mark.parametrize("sources", [2, 6])
def test_groups_are_found_from_the_sound(tmp_path, sources):
    truth = make(tmp_path, "{scattered}.wav", sources, clips=4, sound=in_a_room)
    corpus = surveyed(tmp_path)
    assert partition(corpus.groups.tolist()) == partition([truth[r.file] for r in corpus.recordings])
    assert "found from the sound" in corpus.folds_note
    assert {recording.group_origin for recording in corpus.recordings} == {SOUND}
    assert any(f"By the sound, {8 * sources} recordings are linked" in str(each) for each in corpus.findings)


def test_each_recording_says_where_its_group_came_from(tmp_path):
    files = sorted(make(tmp_path, "walk{source}_{scattered}.wav", sound=in_a_room))
    table = [{"file": file, "label": file.split("/")[0], "group": ""} for file in files]
    table[-1]["group"] = "mine"
    manifest = write_rows(tmp_path / "manifest.csv", table)
    origins = {each.file: each.group_origin for each in surveyed(manifest).recordings}
    assert origins == dict.fromkeys(files, NAMES) | {files[-1]: GIVEN}
    assert {each.group_origin for each in surveyed(manifest, groups="files").recordings} == {OWN_FILE}


def test_the_sound_decides_how_much_of_a_name_is_the_source(tmp_path):
    for device in range(2):
        pattern = f"city-{{source}}-{{scattered}}-{'ab'[device]}.wav"
        make(tmp_path, pattern, sound=lambda source, seed, device=device: in_a_room(source, 100 * device + seed))
    assert "8 groups, found from file names" in surveyed(tmp_path).folds_note


def test_a_large_class_is_linked_in_batches_that_keep_most_sources_whole():
    rng = np.random.default_rng(0)
    sources = np.repeat(np.arange(250), 10)
    colours = (rng.normal(0, 25, (250, 126))[sources] + rng.normal(0, 4, (2500, 126))).astype(np.int8)
    found = likeness.find(colours, np.zeros(2500, int), np.arange(2500))
    assert len(set(zip(found, sources))) == len(set(found)) < 275


def test_groups_files_finds_none(tmp_path):
    make(tmp_path, "walk{source}_{clip}.wav", sound=in_a_room)
    corpus = surveyed(tmp_path, groups="files")
    assert corpus.groups.max() == 23
    assert "by file, as groups=files asks" in corpus.folds_note


def test_a_class_is_never_left_with_one_group(tmp_path):
    make(tmp_path, "walk{source}_{clip}.wav")
    for clip in range(4):
        write(tmp_path / f"tram/ride_{clip}.wav", noise(4000, 100 + clip))
    corpus = surveyed(tmp_path)
    assert (corpus.errors, corpus.groups.max() + 1) == ([], 12)
    assert any("one group (tram)" in message for message in messages(corpus.findings, Severity.WARNING))


def test_two_sites_give_two_folds(tmp_path):
    make(tmp_path, "site{take}/{count}.wav", sources=2)
    corpus = surveyed(tmp_path)
    assert not corpus.errors
    assert [{corpus.recordings[i].file.split("/")[1] for i in fold.test} for fold in corpus.folds] in (
        [{"site0"}, {"site1"}],
        [{"site1"}, {"site0"}],
    )


def test_a_given_split_through_found_groups_is_kept_and_said_to_be(tmp_path):
    table = [
        {"file": file, "label": file.split("/")[0], "split": "test" if file.endswith("_0.wav") else "train"}
        for file in make(tmp_path, "walk{source}_{clip}.wav")
    ]
    corpus = surveyed(write_rows(tmp_path / "manifest.csv", table))
    assert [(len(fold.train), len(fold.test)) for fold in corpus.folds] == [(16, 8)]
    assert "both sides share 8 of 8 groups, found from file names" in corpus.folds_note


def test_the_folders_above_a_test_corpus_are_no_groups(tmp_path):
    make(tmp_path / "first", "{count}.wav")
    make(tmp_path / "second", "{count}.wav", sound=lambda source, seed: noise(4000, 100 + seed))
    assert surveyed(tmp_path / "first", test_corpus=tmp_path / "second").groups.max() == 47


def test_a_second_survey_decodes_nothing_and_gives_the_same_corpus(tmp_path, monkeypatch):
    make(tmp_path / "data", "{scattered}.wav", sound=in_a_room)
    config = loading.load("default", {"corpus": tmp_path / "data", "feature_store": str(tmp_path / "store")})
    first = survey(config)
    monkeypatch.delattr("tfasc.audio.inspect_each")
    second = survey(config)
    assert (first.infos, first.groups.tolist(), first.findings) == (
        second.infos,
        second.groups.tolist(),
        second.findings,
    )


@pytest.fixture
def ranges(tmp_path):
    """A manifest's rows for three files, each with two ranges of each class."""
    table = []
    for number in range(3):
        write(tmp_path / f"{number}.wav", noise(32_000, number))
        for start in range(4):
            table.append({"file": f"{number}.wav", "label": LABELS[start % 2], "start": start, "end": start + 1})
    return table


def test_the_ranges_of_a_file_are_one_group(tmp_path, ranges):
    corpus = surveyed(write_rows(tmp_path / "manifest.csv", ranges))
    assert corpus.groups.tolist() == [0] * 4 + [1] * 4 + [2] * 4
    assert [info.seconds for info in corpus.infos] == [1] * 12
    assert "all the ranges of a file on one side" in corpus.folds_note


def test_given_folds_name_ranges_by_id(tmp_path, ranges):
    table = [{**row, "split": "train" if number < 10 else "test"} for number, row in enumerate(ranges)]
    corpus = surveyed(write_rows(tmp_path / "manifest.csv", table))
    assert corpus.folds[0].test.tolist() == [10, 11]
    assert "the accuracy may be inflated" in corpus.folds_note


@pytest.mark.parametrize("renamed", [False, True])
def test_the_sources_of_real_recordings_are_found(real_data, tmp_path, renamed):
    table = [row for row in rows(real_data / "kitchen20/manifest.csv") if row["label"] in ("blender", "plates")]
    truth = {}
    for number, row in zip(np.random.default_rng(0).permutation(len(table)), table):
        file = f"{row['label']}/{number}.ogg" if renamed else f"{row['label']}/{row['file']}"
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).symlink_to(real_data / "kitchen20" / row["file"])
        truth[file] = row["group"]
    corpus = surveyed(tmp_path)
    sources = np.array([truth[recording.file] for recording in corpus.recordings])
    true_pairs = np.triu(sources[:, None] == sources, 1)
    found_pairs = np.triu(corpus.groups[:, None] == corpus.groups, 1)
    agreement = 2 * (true_pairs & found_pairs).sum() / (true_pairs.sum() + found_pairs.sum())
    assert agreement > 0.75 if renamed else agreement == 1
