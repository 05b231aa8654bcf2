import datetime
from collections import Counter

import openpyxl
import pytest

from tests.corpora.trees import notes, said, touch
from tfasc import UserError
from tfasc.corpora.readers import layouts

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
    listing = manifest(tmp_path, "file,label\n1.wav,Park\n2.wav,park \n3.wav,park\n4.wav,bus\n5.wav,park.\n")
    assert Counter(recording.label for recording in listing.recordings) == {"park": 4, "bus": 1}
    assert "'Park'" in said(listing)[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("clip,kind\n1.wav,a\n", "columns file and label"),
        ("file,label\n1.wav,park, city\n", "line 2, has more cells"),
        ("file,label\n1.wav,\n", "line 2, has no label"),
        ("file,label,fold\n1.wav,a,1\n2.wav,a,n/a\n", "line 3, has the fold 'n/a'"),
        ("file,label,split\n1.wav,a,rest\n", "Use train, val or test"),
        ("file,kind\n1.wav,a\n", "columns file and label. It has: file, kind"),
        ("file,label\n", "has no rows"),
        ("file,label,fold\n1.wav,a,1\n2.wav,a,\n", "line 3, has no fold. If cells were merged"),
        ("file,label,set\n1.wav,a,train\n2.wav,a,\n", "line 3, has no split. If cells were merged"),
        ("file,label,split\n1.wav,a,train\n2.wav,a,test\n3.wav,a,eval\n", "both a test and an eval"),
        ("file,label,fold,split\n1.wav,a,1,train\n", "both a fold and a split"),
        ("file,label,group\n1.wav,a,x\n2.wav,a,\n3.wav,b,y\n", "line 3, has no group, though the row above has 'x'"),
        ("file,label,site\n1.wav,a,x\n2.wav,a,x\n3.wav,b,y\n4.wav,b,\n", "line 5, has no site"),
        ("file,label,group\n1.wav,a,x\n2.wav,a,ditto\n", "line 3, has no group"),
        ("file,class,category\n1.wav,dog,animal\n2.wav,cat,animal\n", "label: class}' or .*label: category"),
        ("file,label,site,speaker\n1.wav,a,x,p\n2.wav,a,x,q\n3.wav,a,y,p\n", "group: site}' or .*group: speaker"),
        ("file,label,start,end\n1.wav,a,5,5\n", "line 2, ends at 5 s"),
        ("file,label,start,end\n1.wav,a,0,5\n1.wav,a,-1,9\n", "line 3, has the start '-1'"),
        ("file;label;start;end\n1.wav;a;0;1,200\n", "Write 1.200 or 1200"),
        ("file;label;start;end\n1.wav;a;0,5;1.200\n", "Write 1,200 or 1200"),
        ("file,label,start,end\n1.wav,a,1m30,2m10\n", "has the start '1m30'"),
        ("file,label,start_ms,end_ms\n1.wav,a,0,500\n", "in seconds"),
    ],
)
def test_an_ambiguous_manifest_names_the_cause(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        raise UserError(*manifest(tmp_path, text).problems)


@pytest.mark.parametrize(
    "header",
    [
        "filename,class,location,set",
        "File Name,Category,Site,Subset",
        "path,scene_label,source,Split",
        "file_name,labels,group_id,partition",
    ],
)
def test_the_usual_headings_are_read(tmp_path, header):
    listing = manifest(tmp_path, f"{header}\n1.wav,bus,x,Training\n2.wav,park,y,TEST\n")
    assert [r[:3] for r in listing.recordings] == [("1.wav", "bus", "x"), ("2.wav", "park", "y")]
    assert listing.folds == [("1", ["1.wav"], ["2.wav"])]
    assert "as the group" in notes(listing)


def test_columns_of_our_own_names_win_and_every_other_is_named(tmp_path):
    header = "file,label,group,path,class,location,set,start_time,duration,"
    listing = manifest(tmp_path, f"{header}\n1.wav,a,x,p,c,l,A,14:30,5,0\n2.wav,b,y,q,c,m,B,15:00,5,1\n")
    assert [(r.id, r.label, r.group) for r in listing.recordings] == [("1.wav", "a", "x"), ("2.wav", "b", "y")]
    assert not listing.folds
    assert "not used: path, class, location, set, start_time, duration, unnamed column 10." in notes(listing)


def test_dates_are_not_a_range(tmp_path):
    listing = manifest(tmp_path, "file,label,start,end\n1.wav,a,2024-05-01 10:00,1.5.2024 10:05\n")
    assert listing.recordings[0].id == "1.wav"
    assert "not used: start, end." in notes(listing)


def test_of_nested_groups_the_widest_is_used_and_a_constant_is_none(tmp_path):
    rows = "1.wav,a,web,s1,oslo\n2.wav,a,web,s2,oslo\n3.wav,a,web,s3,rome\n"
    listing = manifest(tmp_path, f"file,label,source,location,place\n{rows}")
    assert [r.group for r in listing.recordings] == ["oslo", "oslo", "rome"]
    assert "not used: source, location." in notes(listing)


def test_gaps_that_merging_cannot_leave_mean_no_group(tmp_path):
    listing = manifest(tmp_path, "file,label,group\n1.wav,a,\n2.wav,a,x\n3.wav,a,x\n4.wav,a,\n")
    assert [r.group for r in listing.recordings] == [None, "x", "x", None]
    assert not listing.problems
    assert "2 row(s) of manifest.csv, such as line 2, have no group" in notes(listing)


def test_groups_by_file_drop_a_group_column_whatever_its_gaps(tmp_path):
    listing = manifest(tmp_path, "file,label,group\n1.wav,a,x\n2.wav,a,\n", groups="files")
    assert [r.group for r in listing.recordings] == [None, None]
    assert not listing.problems
    assert "are dropped" in notes(listing)


@pytest.mark.parametrize(
    ("parts", "train", "test", "note"),
    [
        ("train val test", "12", "3", "val recordings are on the training side"),
        ("train validation train", "13", "2", "val recordings are tested"),
        ("dev dev eval", "12", "3", "eval recordings are tested"),
    ],
)
def test_val_trains_unless_there_is_no_test(tmp_path, parts, train, test, note):
    listing = manifest(tmp_path, "file,label,split\n" + "".join(f"{n},a,{p}\n" for n, p in enumerate(parts.split(), 1)))
    assert listing.folds == [("1", list(train), list(test))]
    assert note in notes(listing)


@pytest.mark.parametrize(
    "text",
    [
        "file,label,start,end,fold\n1.wav,b,100,3723.5,2\n1.wav,a,9.5,100,1\n",
        "file;label;onset;offset;fold\n1.wav;b;100;3723,5;2\n1.wav;a;9,500;100;1\n",
        "file,label,start_time,end_time,fold\n1.wav,b,1:40,1:02:03.5,2\n1.wav,a,0:00:09.5,00:01:40,1\n",
        "file,label,Start (s),End (s),fold\n1.wav,b,100,3723.5,2\n1.wav,a,9.5,1e2,1\n",
        'file,label,start,end,fold\n1.wav,b,1.0E+02,"3,723.5",2\n1.wav,a,9.5E+00,100,1\n',
        "file;label;start;end;fold\n1.wav;b;100;3.723,5;2\n1.wav;a;9,5;100;1\n",
        "file,label,offset,duration,fold\n1.wav,b,100,3623.5,2\n1.wav,a,9.5,90.5,1\n",
    ],
)
def test_one_file_may_have_many_ranges(tmp_path, text):
    listing = manifest(tmp_path, text)
    assert [(r.label, r.start, r.end) for r in listing.recordings] == [("a", 9.5, 100), ("b", 100, 3723.5)]
    assert listing.folds[0] == ("1", ["1.wav#t=100,3723.5"], ["1.wav#t=9.5,100"])
    assert not listing.problems


@pytest.mark.parametrize(
    ("cell", "file"),
    [
        ("audio/bus/walk", "audio/bus/walk.wav"),
        ("walk.wav", "audio/bus/walk.wav"),
        ("walk", "audio/bus/walk.wav"),
        ("WALK.WAV", "audio/bus/walk.wav"),
        ("take 1.5", "audio/bus/take 1.5.wav"),
        ("7", "audio/bus/007.wav"),
        ("both.wav", "audio/bus/both.wav"),
        ("caf\u00e9.wav", "audio/bus/cafe\u0301.wav"),
        ("audio/bus/caf\u00e9.wav", "audio/bus/cafe\u0301.wav"),
        ("audio/bus/the\u0301.wav", "audio/bus/th\u00e9.wav"),
        ("the\u0301", "audio/bus/th\u00e9.wav"),
    ],
)
def test_a_name_finds_its_file(tmp_path, cell, file):
    touch(tmp_path, file, "audio/park/both.wav")
    listing = manifest(tmp_path, f"file,label\n{cell},bus\n")
    assert (tmp_path / listing.recordings[0].file).samefile(tmp_path / file)
    assert "1 audio file(s) that manifest.csv does not list are left out: audio/park/both.wav." in said(listing)
    assert not listing.problems


def test_a_name_that_fits_two_files_is_refused(tmp_path):
    touch(tmp_path, "x/1.wav", "y/1.wav")
    assert "line 2, names 1, which could be x/1.wav, y/1.wav" in manifest(tmp_path, "file,label\n1,a\n").problems[0]


def test_a_table_given_by_name_counts_only_the_files_around_its_own(tmp_path):
    touch(tmp_path, "music/song.mp3", "data/a/1.wav", "data/b/2.wav", "data/c/3.wav")
    (tmp_path / "mine.csv").write_text(f"file,label\ndata/a/1.wav,a\n{tmp_path}/data/b/2.wav,b\n")
    listing = layouts.read(tmp_path / "mine.csv")
    assert said(listing) == ["1 audio file(s) that mine.csv does not list are left out: data/c/3.wav."]


def workbook(folder, rows, merged=(), other_sheet=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    if other_sheet:
        book.create_sheet("More", 0).append(other_sheet)
    book.save(folder / "manifest.xlsx")
    return layouts.read(folder)


def test_a_workbook_gives_what_was_typed(tmp_path):
    touch(tmp_path, "12.wav")
    rows = [["Spring"], [], [None, "File", "Label", "Group", "Fold", "Start", "End"]]
    rows.append([None, 12, 3.0, 7, 1.0, datetime.time(0, 1, 30), datetime.timedelta(hours=25)])
    listing = workbook(tmp_path, rows, other_sheet=["Recorded by Ann"])
    assert [row[:7] for row in listing.recordings] == [("12.wav", "3", "7", None, None, 90, 90000)]
    assert listing.folds[0].name == "1"
    assert "sheets are not used: More" in notes(listing)


def test_a_merged_cell_holds_for_all_its_rows(tmp_path):
    rows = [[], ["file", "label", "group", "split"], ["1", "a", "x", "train"], ["2"], ["3", "b", "y", "test"], ["4"]]
    listing = workbook(tmp_path, rows, [f"{column}{top}:{column}{top + 1}" for column in "BCD" for top in (3, 5)])
    assert [r[1:3] for r in listing.recordings] == [("a", "x"), ("a", "x"), ("b", "y"), ("b", "y")]
    assert listing.folds == [("1", ["1", "2"], ["3", "4"])]
    assert not listing.problems


def test_a_workbook_with_gaps_two_tables_or_damage_is_refused(tmp_path):
    rows = [["file", "label", "group"], ["1", "a", "x"], ["2", "a"]]
    assert "line 3, has no group" in workbook(tmp_path, rows).problems[0]
    failed_formula = [["file", "label", "start", "end"], ["1", "a", 0, 2], ["1", "a", "#DIV/0!", 5]]
    assert "line 3, has the start '#DIV/0!'" in workbook(tmp_path, failed_formula).problems[0]
    with pytest.raises(UserError, match="a table on each of the sheets"):
        workbook(tmp_path, rows, other_sheet=rows[0])
    (tmp_path / "manifest.xlsx").write_text("not a workbook")
    with pytest.raises(UserError, match="cannot be read as a workbook"):
        layouts.read(tmp_path)
