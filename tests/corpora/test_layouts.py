import shutil
from collections import Counter

import pytest

from tfasc import UserError
from tfasc.corpora import layouts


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


CLEAN = "file,label,fold\na/1.wav,1,1\na/2.wav,NA,2\nb/3.wav,café,2\n"


def manifest(folder, text, **options):
    (folder / "manifest.csv").write_bytes(text.encode())
    return layouts.read(folder, **options)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n,,\n\n"),
        "My recordings; spring,,\n\n" + CLEAN,
        CLEAN.replace("file,label,fold", '"File"," LABEL ",Fold'),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("a/", "./a/").replace(",2\n", ",2.0\n", 1),
        CLEAN.replace("é", "e\u0301"),
        CLEAN + "a/1.wav,1,1\n",
    ],
)
def test_a_manifest_as_spreadsheets_save_it_reads_as_a_clean_one(tmp_path, text):
    listing = manifest(tmp_path, text)
    assert [r[:2] for r in listing.recordings] == [("a/1.wav", "1"), ("a/2.wav", "NA"), ("b/3.wav", "café")]
    assert [(fold.name, set(fold.test)) for fold in listing.folds] == [
        ("1", {"a/1.wav"}),
        ("2", {"a/2.wav", "b/3.wav"}),
    ]
    assert not listing.problems


def test_labels_that_differ_in_case_or_spaces_are_one_class_and_it_is_said(tmp_path):
    listing = manifest(tmp_path, "file,label\n1.wav,Park\n2.wav,park \n3.wav,park\n4.wav,bus\n")
    assert Counter(recording.label for recording in listing.recordings) == {"park": 3, "bus": 1}
    assert "'Park'" in listing.notes[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("path,class\n1.wav,a\n", "columns file and label"),
        ("file,label\n1.wav,park, city\n", "line 2, has more cells"),
        ("file,label\n1.wav,\n", "line 2, has no label"),
        ("file,label,fold\n1.wav,a,1\n2.wav,a,n/a\n", "line 3, has the fold 'n/a'"),
        ("file,label,split\n1.wav,a,dev\n", "Use train or test"),
        ("file,label,groups\n1.wav,a,x\n", "Rename it to group"),
        ("file,label\n1.wav,a\n1.wav,b\n", "1.wav is listed twice"),
    ],
)
def test_an_ambiguous_manifest_names_the_cause(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        raise UserError(*manifest(tmp_path, text).problems)


def test_groups_come_from_folders_or_a_pattern(tmp_path):
    for file in ("bus/oslo/r1_a.wav", "park/oslo/r2_a.wav", "park/rome/r2_b.wav"):
        (tmp_path / file).parent.mkdir(parents=True)
        (tmp_path / file).touch()
    (tmp_path / "meta.txt").write_text("Recorded in spring.")
    assert [r.group for r in layouts.read(tmp_path, "folders").recordings] == ["oslo", "oslo", "rome"]
    assert [r.group for r in layouts.read(tmp_path, r"^(r\d)_").recordings] == ["r1", "r2", "r2"]
    assert "park/rome/r2_b.wav does not match" in layouts.read(tmp_path, "_a").problems[0]
