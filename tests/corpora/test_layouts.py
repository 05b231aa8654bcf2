import shutil

import pytest

from tests.corpora.trees import said
from tfasc.corpora.readers import layouts


def published(real_data, tmp_path, name):
    """A corpus's metadata, under the names that the real corpus uses."""
    for source in (real_data / "metadata" / name).rglob("*.*"):
        target = tmp_path / str(source.relative_to(real_data / "metadata" / name)).replace("_RECONSTRUCTED", "")
        target.parent.mkdir(exist_ok=True)
        shutil.copyfile(source, target)
    return layouts.read(tmp_path)


@pytest.mark.parametrize(
    ("name", "recordings", "classes", "folds", "first_fold", "first"),
    [
        ("TUT-acoustic-scenes-2016-development", 1170, 15, 4, (880, 290), ("a001", None, None)),
        ("TUT-acoustic-scenes-2017-development", 4680, 15, 4, (3510, 1170), ("a001", None, None)),
        ("TAU-urban-acoustic-scenes-2019-development", 14400, 10, 1, (9185, 4185), ("barcelona-0", "a", "barcelona")),
        (
            "TAU-urban-acoustic-scenes-2020-mobile-development",
            *(23035, 10, 1, (13962, 2968), ("barcelona-0", "a", "barcelona")),
        ),
        ("ESC-50", 2000, 50, 5, (1600, 400), ("100032", None, None)),
        ("UrbanSound8K", 8732, 10, 10, (7859, 873), ("101415", None, None)),
    ],
)
def test_published_corpora_have_their_official_folds(
    real_data, tmp_path, name, recordings, classes, folds, first_fold, first
):
    listing = published(real_data, tmp_path, name)
    assert len(listing.recordings) == recordings
    assert len({recording.label for recording in listing.recordings}) == classes
    assert len(listing.folds) == folds
    assert (len(listing.folds[0].train), len(listing.folds[0].test)) == first_fold
    assert listing.recordings[0][2:5] == first
    assert all(recording.id == recording.file for recording in listing.recordings)
    assert not listing.problems


def test_tau_2022_keeps_the_seconds_of_one_location_in_one_group(real_data, tmp_path):
    shutil.copy(real_data / "metadata/TAU-urban-acoustic-scenes-2022-mobile-development_EXCERPT/meta.csv", tmp_path)
    assert {recording[1:5] for recording in layouts.read(tmp_path).recordings} == {
        ("airport", "lisbon-1000", "a", "lisbon"),
        ("airport", "barcelona-203", "a", "barcelona"),
    }


def test_esc10_without_a_manifest_has_the_official_folds(real_data, tmp_path):
    for folder in (real_data / "esc10").glob("0*"):
        (tmp_path / folder.name).symlink_to(folder)
    assert layouts.read(tmp_path).folds == layouts.read(real_data / "esc10").folds


def test_litis_takes_the_class_from_the_whole_prefix(tmp_path):
    names = ["bus1.wav", "busystreet1.wav", "hall12.wav", "hallgare3.wav"]
    (tmp_path / "relation_wav_examples.txt").write_text("".join(f"{name}\t {n}\n" for n, name in enumerate(names, 1)))
    (tmp_path / "fold3026-matrices_Learn.txt").write_text("  1.0000000e+00  3.0000000e+00\n" * 20)
    (tmp_path / "fold3026-matrices_Test.txt").write_text("  2.0000000e+00\t4.0000000e+00\t\n" * 20)
    listing = layouts.read(tmp_path)
    assert [recording.label for recording in listing.recordings] == ["bus", "busystreet", "hall", "hallgare"]
    assert len(listing.folds) == 20
    assert listing.folds[19].test == ["data_rouen/busystreet1.wav", "data_rouen/hallgare3.wav"]


def listed(folder, text):
    (folder / "evaluation_setup").mkdir(exist_ok=True)
    for name, lines in text.items():
        (folder / name).write_text(lines)
    return layouts.read(folder)


NUMBERED = "audio/1.wav\tbus\naudio/2.wav\tbus\naudio/3.wav\tpark\n"
ORIGINALS = ["audio/a044_0_30.wav", "audio/a044_30_60.wav", "audio/b007_0_30.wav"]
WITH_ORIGINALS = "".join(f"{line}\t{name}\n" for line, name in zip(NUMBERED.splitlines(), ORIGINALS))
MAP = "".join(f"{name}\taudio/{number}.wav\n" for number, name in enumerate(ORIGINALS, 1))
REVERSED_MAP = "".join(f"audio/{number}.wav\t{name}\n" for number, name in enumerate(ORIGINALS, 1))


@pytest.mark.parametrize(
    "files",
    [
        {"evaluation_setup/evaluate.txt": WITH_ORIGINALS},
        {"evaluation_setup/evaluate.txt": WITH_ORIGINALS, "meta.txt": NUMBERED},
        {"evaluation_setup/evaluate.txt": NUMBERED, "evaluation_setup/map.txt": MAP},
        {"evaluation_setup/evaluate.txt": NUMBERED, "evaluation_setup/map.txt": REVERSED_MAP},
        {"meta.txt": NUMBERED, "evaluation_setup/map.txt": MAP},
    ],
)
def test_a_tut_evaluation_set_is_grouped_by_its_original_names(tmp_path, files):
    assert [recording.group for recording in listed(tmp_path, files).recordings] == ["a044", "a044", "b007"]


def test_a_tut_evaluation_set_without_its_original_names_claims_no_groups(tmp_path):
    listing = listed(tmp_path, {"evaluation_setup/evaluate.txt": NUMBERED})
    assert [recording.group for recording in listing.recordings] == [None] * 3
    assert "no source for 3 file(s)" in said(listing)[0]


def test_groups_by_file_drop_the_published_groups_and_say_so(tmp_path):
    listed(tmp_path, {"evaluation_setup/evaluate.txt": WITH_ORIGINALS})
    listing = layouts.read(tmp_path, "files")
    assert [recording.group for recording in listing.recordings] == [None] * 3
    assert "groups of TUT Acoustic Scenes are dropped" in said(listing)[-1]
