import pytest

from tests.corpora.trees import notes, said, touch
from tfasc import UserError
from tfasc.corpora.readers import layouts


def read(root, files, groups=None):
    touch(root, *files)
    return layouts.read(root, groups)


def labels(listing):
    return [recording.label for recording in listing.recordings]


@pytest.mark.parametrize("pattern", ["{part}/{label}", "{label}/{part}", "data/{part}/{label}", "{label}/x/{part}"])
@pytest.mark.parametrize(
    "parts",
    [("train", "test"), ("Training", "TESTING"), ("train_set", "test-set"), ("train", "val"), ("dev", "eval")],
)
def test_folders_named_like_splits_are_a_split(tmp_path, pattern, parts):
    train, test = ([pattern.format(part=part, label=label) + "/1.wav" for label in ("bus", "train")] for part in parts)
    listing = read(tmp_path, train + test)
    assert sorted(labels(listing)) == ["bus", "bus", "train", "train"]
    assert listing.folds == [("1", train, test)]


def test_a_val_folder_joins_the_training_side(tmp_path):
    listing = read(tmp_path, ["train/a/1.wav", "val/b/2.wav", "test/a/3.wav"])
    assert listing.folds == [("1", ["train/a/1.wav", "val/b/2.wav"], ["test/a/3.wav"])]
    assert "val recordings are on the training side" in notes(listing)


@pytest.mark.parametrize("pattern", ["fold{}/{}", "audio/Fold_0{}/{}", "{1}/FOLD {0}"])
def test_folders_named_like_folds_are_folds(tmp_path, pattern):
    one, two = ([pattern.format(fold, label) + "/1.wav" for label in "ab"] for fold in (1, 2))
    listing = read(tmp_path, one + two)
    assert set(labels(listing)) == {"a", "b"}
    assert listing.folds == [("1", two, one), ("2", one, two)]


def test_each_fold_may_hold_its_own_split(tmp_path):
    files = [f"fold{fold}/{part}/a/1.wav" for fold in (1, 2) for part in ("train", "test")]
    assert read(tmp_path, files).folds == [("1", files[:1], files[1:2]), ("2", files[2:3], files[3:])]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["bus/1.wav", "train/1.wav"], ["bus", "train"]),
        (["bus/bern/1.wav", "Train/oslo/1.wav", "Train/rome/1.wav"], ["Train", "Train", "bus"]),
        (["01_bus/1.wav", "02_train/1.wav"], ["01_bus", "02_train"]),
        (["nature/sea/1.wav", "travel/bus/1.wav", "travel/train/1.wav"], ["nature", "travel", "travel"]),
        (["train/1.wav"], ["train"]),
        (["train/bus/1.wav", "train/train/1.wav"], ["bus", "train"]),
    ],
)
def test_the_vehicle_stays_a_class(tmp_path, files, expected):
    listing = read(tmp_path, files)
    assert labels(listing) == expected
    assert not listing.folds


def test_an_unlabelled_test_folder_is_left_out_and_counted(tmp_path):
    listing = read(tmp_path, ["train/a/1.wav", "train/b/2.wav", "test/3.wav"])
    assert (labels(listing), listing.folds) == (["a", "b"], [])
    assert "1 audio file(s) outside the class folders are left out: test/3.wav." in said(listing)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (["training/1.wav", "testing/2.wav"], "no recording lies in a class's folder"),
        (["fold1/1.wav", "fold2/2.wav"], "no recording lies in a class's folder"),
        (["train/a/1.wav", "test/a/2.wav", "extra/a/3.wav"], r"\(test, train\) lie beside others \(extra\)"),
        (["a/1.wav", "b/2.wav", "test/a/3.wav"], "lie beside others"),
        (["a/1.wav", "b/2.wav", "train/a/3.wav"], "lie beside others"),
        (["train/a/1.wav", "train/b/2.wav", "unlabelled/3.wav"], "lie beside others"),
        (["a/train/1.wav", "a/test/2.wav", "b/3.wav"], "1 do not: b/3.wav"),
    ],
)
def test_folders_that_are_partly_splits_are_refused(tmp_path, files, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, files)


def test_groups_come_from_folders_or_a_pattern(tmp_path):
    touch(tmp_path, "train/bus/oslo/r1_a.wav", "train/park/oslo/r2_a.wav", "val/park/rome/r2_b.wav")
    (tmp_path / "meta.txt").write_text("Recorded in spring.\nBy Ann, in Oslo.")
    assert [r.group for r in layouts.read(tmp_path, "folders").recordings] == ["oslo", "oslo", "rome"]
    named = {"label": "folder"}
    assert [r.group for r in layouts.read(tmp_path, r"^(r\d)_", named=named).recordings] == ["r1", "r2", "r2"]
    assert [r.group for r in layouts.read(tmp_path, "files", named=named).recordings] == [None] * 3
    assert "park/rome/r2_b.wav does not match" in layouts.read(tmp_path, "_a", named=named).problems[0]


def test_every_file_that_is_passed_over_is_counted(tmp_path):
    touch(tmp_path, "a/1.wav", "b/2.wav", "3.wav", "readme.md", "a/._1.wav", *(f"a/{n}.jpg" for n in range(4)))
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert said(layouts.read(tmp_path)) == [
        "1 audio file(s) outside the class folders are left out: 3.wav.",
        "5 file(s) are not audio: readme.md, a/0.jpg, a/1.jpg and 2 more.",
        "1 hidden or unreadable file(s) or folder(s) are passed over: a/._1.wav.",
    ]
