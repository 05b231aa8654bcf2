"""The task is decided once. Where there are two readings, the settings that the refusal names give each of them."""

import re

import pytest
import yaml

from tests.corpora.trees import notes, touch, write
from tfasc import UserError
from tfasc.config import loading
from tfasc.corpora.readers import reading
from tfasc.findings import warning

SINGLES = "".join(f"{n}.wav,{'dog' if n % 2 else 'cat'}\n" for n in range(10))
SCENES = "0\t30\tbus\n30\t60\tpark\n"


def manifest(root, text, **settings):
    return reading.read(write(root, {"manifest.csv": text}), **settings)


def answers(root):
    """The listing under each setting that the question offers."""
    with pytest.raises(UserError) as question:
        reading.read(root)
    offered = re.findall(r"\b(task|columns|channel)=(\{.*?\}|[\w-]+)", str(question.value))
    return [reading.read(root, **{key: yaml.safe_load(value)}) for key, value in offered]


def labels(listing):
    assert not listing.problems
    return [recording.all_labels for recording in listing.recordings]


def test_a_labels_column_with_one_label_in_every_row_is_single_label(tmp_path):
    assert manifest(tmp_path, "file,labels\n" + SINGLES).task == "single-label"
    assert manifest(tmp_path, "file,labels\n" + SINGLES, task="multi-label").recordings[0].labels == ("cat",)


def test_one_row_repeated_with_another_label_is_a_question(tmp_path):
    several, single = answers(write(tmp_path, {"manifest.csv": f"file,label\n{SINGLES}0.wav,dog\n"}))
    assert labels(several)[0] == ("cat", "dog")
    assert "0.wav (cat) and 0.wav (dog)" in single.problems[0]


def test_an_empty_cell_among_single_labels_is_a_question(tmp_path):
    several, single = answers(write(tmp_path, {"manifest.csv": "file,labels,fold\n1.wav,a,1\n2.wav,b,2\n3.wav,,2\n"}))
    assert labels(several) == [("a",), ("b",), ()]
    assert labels(single) == [("a",), ("b",)]
    assert single.folds[1].test == ["2.wav"]


@pytest.mark.parametrize("heading", ["label", "labels"])
@pytest.mark.parametrize(
    "cell", ["['dog', 'cat']", '[""dog"",""cat""]', "('dog', 'cat')", "['dog' 'cat']", "[dog, cat]"]
)
def test_a_printed_list_holds_its_labels(tmp_path, heading, cell):
    listing = manifest(tmp_path, f"file,{heading}\n1.wav,\"{cell}\"\n2.wav,['cow']\n3.wav,[]\n")
    assert labels(listing) == [("cat", "dog"), ("cow",), ()]


def test_long_ranges_with_gaps_are_a_question(tmp_path):
    events, scenes = answers(write(tmp_path, {"a.txt": "5\t17\towl\n30\t42\tfrog\n"}, ["a.wav"]))
    assert (events.task, events.between, len(events.recordings[0].events)) == ("events", "background", 2)
    assert (scenes.task, labels(scenes)) == ("single-label", [("owl",), ("frog",)])


def test_a_note_is_no_track_and_an_empty_track_among_scenes_is_a_question(tmp_path):
    listing = reading.read(write(tmp_path, {"a.txt": SCENES, "b.txt": "not labelled yet\n"}, ["a.wav", "b.wav"]))
    assert (listing.task, labels(listing)) == ("single-label", [("bus",), ("park",)])
    assert "without a label track are left out: b.wav" in notes(listing)
    events, scenes = answers(write(tmp_path, {"b.txt": ""}))
    assert (events.recordings[1].events, labels(scenes)) == ((), labels(listing))


@pytest.mark.parametrize("times", ["06:00,06:10", "6:00:00,6:10:00"])
def test_what_could_be_clock_times_is_a_question(tmp_path, times):
    text = f"file,label,start_time,end_time\n1.wav,a,{times}\n2.wav,b,{times}\n"
    with pytest.raises(UserError, match=r"start: null, end: null.*start: start_time, end: end_time"):
        manifest(tmp_path, text)
    assert manifest(tmp_path, text, columns={"start": None, "end": None}).recordings[0].id == "1.wav"
    ranged = manifest(tmp_path, text, columns={"start": "start_time", "end": "end_time"}, task="single-label")
    assert ranged.recordings[0].start in (360, 21600)


@pytest.mark.parametrize("pair", [("CM7", "Cm7"), ("A", "a"), ("AM", "Am"), ("CM7 chord", "Cm7 chord")])
def test_symbols_that_differ_in_case_are_kept_apart(tmp_path, pair):
    listing = manifest(tmp_path, "file,label\n1.wav,{}\n2.wav,{}\n".format(*pair))
    assert labels(listing) == [pair[:1], pair[1:]]


def test_a_column_of_patients_is_the_group_and_other_ids_are_a_question(tmp_path):
    text = "file,label,{},clip_id\n1.wav,a,x,1\n2.wav,b,x,2\n3.wav,a,y,3\n"
    assert [r.group for r in manifest(tmp_path, text.format("Patient ID")).recordings] == ["x", "x", "y"]
    grouped, ungrouped = answers(write(tmp_path, {"manifest.csv": text.format("hive_id")}))
    assert [r.group for r in grouped.recordings] == ["x", "x", "y"]
    assert [r.group for r in ungrouped.recordings] == [None] * 3


def test_sub_folders_that_recur_are_a_question(tmp_path):
    touch(tmp_path, "north/frog/1.wav", "north/owl/2.wav", "south/owl/3.wav")
    outer, inner = answers(tmp_path)
    assert labels(outer) == [("north",), ("north",), ("south",)]
    assert [(r.label, r.group) for r in inner.recordings] == [("frog", "north"), ("owl", "north"), ("owl", "south")]


def test_columns_names_any_role_in_any_case(tmp_path):
    text = "Title\nClip,Kind,Hive,From,To,label\n1.wav,a,x,0,20,no\n1.wav,b,x,20,40,no\n"
    columns = {"file": "Clip", "label": "KIND", "group": "hive", "start": "from", "end": "To"}
    listing = reading.read(write(tmp_path, {"bees.csv": text}, ["1.wav"]), columns=columns)
    assert [(r.id, r.label, r.group) for r in listing.recordings] == [
        ("1.wav#t=0,20", "a", "x"),
        ("1.wav#t=20,40", "b", "x"),
    ]
    with pytest.raises(UserError, match=r"no such column. Did you mean hive"):
        reading.read(tmp_path, columns=columns | {"group": "hives"})
    with pytest.raises(UserError, match=r"not a role. Did you mean label"):
        loading.load("default", {"columns": {"lable": "kind"}})


def test_a_manifest_carries_its_task_warnings_and_channel(tmp_path):
    text = "file,label,task,warning,channel\n1.wav,bus,single-label,Few.,2\n2.wav,noise,single-label,Few.,2\n"
    listing = manifest(tmp_path, text)
    assert [(r.label, r.channel) for r in listing.recordings] == [("bus", 2), ("noise", 2)]
    assert listing.findings == [warning("Few.")]
    assert "not used: task" in notes(manifest(tmp_path, "file,label,task\n1.wav,a,reading\n"))


@pytest.mark.parametrize(
    ("text", "task"),
    [
        ("file,labels\n1.wav,a\n2.wav,b\n", "multi-label"),
        ("file,label\n1.wav,a\n2.wav,noise\n", "single-label"),
        ("file,labels,start,end,between\n1.wav,a,0,20,unlabelled\n2.wav,b,,,unlabelled\n", "events"),
    ],
)
def test_a_review_without_the_column_task_keeps_its_reading(tmp_path, text, task):
    listing = reading.read(write(tmp_path, {"manifest.csv": text, "decisions.jsonl": ""}))
    assert listing.task == task
    assert all(labels(listing))
    assert all(bool(r.events) == (task == "events") for r in listing.recordings)


@pytest.mark.parametrize("name", ["background", "Noise", "_background_noise_", "negative", "nocall"])
def test_a_background_folder_makes_the_others_examples(tmp_path, name):
    touch(tmp_path, f"{name}/1.wav", "owl/2.wav")
    listing = reading.read(tmp_path)
    assert (listing.task, [(r.labels, r.events) for r in listing.recordings]) == (
        "events",
        [((), ()), (("owl",), None)],
    )
    assert labels(reading.read(tmp_path, task="single-label")) == [(name,), ("owl",)]


def test_scenes_by_range_may_have_a_class_named_noise(tmp_path):
    listing = reading.read(write(tmp_path, {"a.txt": SCENES.replace("bus", "noise")}, ["a.wav"]))
    assert labels(listing) == [("noise",), ("park",)]


@pytest.mark.parametrize(
    "texts",
    [{"long.txt": "1\t2\tfrog\n"}, {"manifest.csv": "file,label,start,end\nlong.wav,frog,1,2\nowl/1.wav,owl,,\n"}],
)
def test_events_and_examples_may_be_in_one_corpus(tmp_path, texts):
    corpus = write(tmp_path, texts, ["long.wav", "owl/1.wav"])
    long, example = reading.listing_of(loading.load("default", {"corpus": corpus, "unlabelled": "field"})).recordings
    assert [event[:3] for event in long.events] == [(1, 2, "frog")]
    assert (example.labels, example.events) == (("owl",), None)


def test_a_site_without_tracks_is_no_class_unless_it_is_said(tmp_path):
    write(tmp_path, {"north/a.txt": "1\t2\towl\n"}, ["east/b.wav", "north/a.wav", "owl/c.wav"])
    assert [r.file for r in reading.read(tmp_path, task="events").recordings] == ["north/a.wav", "owl/c.wav"]
    assert labels(reading.read(tmp_path, task="events", columns={"label": "folder"}))[0] == ("east",)


def test_a_table_of_ids_beside_class_folders_is_a_question(tmp_path):
    write(tmp_path, {"hives.csv": "file,hive_id\n1,x\n2,x\n3,y\n"}, ["a/1.wav", "b/2.wav", "b/3.wav"])
    grouped, ungrouped = answers(tmp_path)
    assert [(r.label, r.group) for r in grouped.recordings] == [("a", "x"), ("b", "x"), ("b", "y")]
    assert [r.group for r in ungrouped.recordings] == [None] * 3
