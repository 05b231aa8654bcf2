import pytest

from tests.corpora.trees import notes, touch
from tfasc import UserError
from tfasc.corpora.readers import layouts

TABLE = "filename,class,site\nb1.wav,bus,x\nb2.wav,bus,y\np1.wav,park,y\n"
GROUPED = [("bus/b1.wav", "bus", "x"), ("bus/b2.wav", "bus", "y"), ("park/p1.wav", "park", "y")]


def read(root, tables, files=("bus/b1.wav", "bus/b2.wav", "park/p1.wav")):
    touch(root, *files, *tables)
    for name, text in tables.items():
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return layouts.read(root)


@pytest.mark.parametrize("name", ["metadata.csv", "Labels.CSV", "meta.csv", "spring.tsv", "meta/all.csv", "labels.txt"])
def test_a_table_beside_class_folders_gives_its_groups(tmp_path, name):
    listing = read(tmp_path, {name: TABLE})
    assert [r[:3] for r in listing.recordings] == GROUPED
    assert not listing.problems


def test_a_table_without_labels_takes_them_from_the_folders(tmp_path):
    listing = read(tmp_path, {"groups.csv": "file,location\nb1,x\nb2,y\np1,y\n"})
    assert [r[:3] for r in listing.recordings] == GROUPED


def test_a_table_may_rename_whole_folders_or_label_folders_that_are_sites(tmp_path):
    assert not read(tmp_path / "a", {"labels.csv": "file,label\nb1,0\nb2,0\np1,1\n"}).problems
    assert not read(tmp_path / "b", {"labels.csv": "file,label\nb1,dog\nb2,cat\np1,dog\n"}).problems


def test_a_table_takes_the_split_of_the_folders_and_must_not_contradict_it(tmp_path):
    files = ["train/1.wav", "test/2.wav"]
    assert read(tmp_path, {"labels.csv": "file,label\n1,a\n2,b\n"}, files).folds == [("1", files[:1], files[1:])]
    listing = read(tmp_path, {"labels.csv": "file,label,set\n1,a,test\n2,b,train\n"}, files)
    assert "another split" in listing.problems[0]


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ({"labels.csv": TABLE, "metadata.csv": TABLE}, "several tables that list recordings: labels.csv, metadata.csv"),
        ({"bus/metadata.csv": TABLE, "park/metadata.csv": TABLE}, "several tables"),
        ({"labels.csv": TABLE.replace("b2.wav,bus", "b2.wav,park")}, r"their folder: bus/b2.wav \(park\)"),
        ({"doubts.csv": "file,label\nb1.wav,bus\n"}, "lacks 2 recording"),
        ({"labels.csv": TABLE.replace("filename", "clip")}, "no column named file"),
        ({"labels.csv": TABLE.partition("\n")[2]}, "no column named file"),
        ({"spring.csv": TABLE.encode("utf-16-le")}, "not text in UTF-8"),
        ({"metadata.jsonl": '{"file_name": "bus/b1.wav"}'}, "Save it as CSV"),
    ],
)
def test_a_table_that_could_change_the_result_is_never_ignored(tmp_path, tables, cause):
    with pytest.raises(UserError, match=cause):
        raise UserError(*read(tmp_path, tables).problems)


@pytest.mark.parametrize("text", ["item,price\nmicrophone,90\n", "file,remark\nb1.wav,windy\n", b"caf\xe9,3\n"])
def test_a_table_that_changes_nothing_is_named(tmp_path, text):
    listing = read(tmp_path, {"other.csv": text})
    assert len(listing.recordings) == 3
    assert "other.csv is not used" in notes(listing)


def test_manifest_csv_overrules_folders_and_other_tables_and_it_is_said(tmp_path):
    listing = read(tmp_path, {"manifest.csv": "file,label\nbus/b1.wav,bus\nbus/b2.wav,park\n", "labels.csv": TABLE})
    assert [recording.label for recording in listing.recordings] == ["bus", "park"]
    assert not listing.problems
    for text in ("overrule the file's folder: bus/b2.wav", "not used: labels.csv", "left out: park/p1.wav"):
        assert text in notes(listing)
