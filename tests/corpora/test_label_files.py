"""Label files as Raven, BirdNET, Audacity, Sonic Visualiser and Windows write them."""

import pytest

from tests.corpora.test_task import answers
from tests.corpora.trees import notes, write
from tfasc import UserError
from tfasc.corpora.readers import reading

TRACK = "2\t5\towl\n9\t12\tfrog\n"
EVENTS = [(2, 5, "owl"), (9, 12, "frog")]
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\t"


def raven(headings, *rows):
    """Each row is its channel, its times and the further cells, separated by bars."""
    lines = [f"{number}\tSpectrogram 1\t{row}\n" for number, row in enumerate(rows, 1)]
    return f"{RAVEN}{headings}\n{''.join(lines)}".replace("|", "\t")


def events(listing):
    assert not listing.problems
    return {r.file: [event[:3] for event in r.events] for r in listing.recordings}


@pytest.mark.parametrize("remarks", [('"faint', "", 'far"', ""), ("wind", '"', '"', '"'), ("", "", "", '"loud" call')])
@pytest.mark.parametrize("separator", "\t,;")
def test_a_stray_quote_swallows_no_row(tmp_path, remarks, separator):
    rows = [f"1|{9 * n}|{9 * n + 1}|{remark}|owl" for n, remark in enumerate(remarks)]
    write(tmp_path / "a", {"a.txt": raven("Notes|Annotation", *rows).replace("\t", separator)}, ["a.wav"])
    assert len(events(reading.read(tmp_path / "a"))["a.wav"]) == 4
    text = "file,label,notes\n" + "".join(f"{n}.wav,owl,{remark}\n" for n, remark in enumerate(remarks))
    assert len(reading.read(write(tmp_path / "b", {"manifest.tsv": text.replace(",", separator)})).recordings) == 4


@pytest.mark.parametrize("separator", "\t,")
def test_a_quoted_note_may_have_several_lines(tmp_path, separator):
    text = 'file|notes|label\n1.wav|"windy,\nthen ""rain"""|a\n2.wav|"x|y"|b\n'.replace("|", separator)
    assert [r[:2] for r in reading.read(write(tmp_path, {"manifest.csv": text})).recordings] == [
        ("1.wav", "a"),
        ("2.wav", "b"),
    ]


@pytest.mark.parametrize(
    "name",
    [
        "{site}/{name}_label.txt",
        "{site}/{name}.audacity.txt",
        "{site}/{name} - final.TXT",
        "{site}/labels_{name}.txt",
        "annotations/{site}/{name}.txt",
        "{site}/annotations/{name}.txt",
    ],
)
def test_tracks_are_paired_wherever_they_lie(tmp_path, name):
    texts = {("north", "x"): TRACK, ("north", "x_2"): "", ("south", "x"): "1\t2\towl\n"}
    audio = [f"{site}/{stem}.wav" for site, stem in texts]
    write(tmp_path, {name.format(site=site, name=stem): text for (site, stem), text in texts.items()}, audio)
    assert events(reading.read(tmp_path)) == dict(zip(audio, [EVENTS, [], [(1, 2, "owl")]]))


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ({"north/x.TextGrid": "File type"}, "does not read: north/x.TextGrid"),
        ({"north/x.txt": TRACK, "south/x.eaf": "<xml>"}, "does not read: south/x.eaf"),
        ({"north/x_2.txt": TRACK}, "named after none of its audio: north/x_2.txt"),
        ({"annotations/x.txt": TRACK}, "could be the track of north/x.wav, south/x.wav"),
        ({"north/x.txt": "\t5\towl\n"}, "line 1, has no start"),
        ({"north/x.txt": TRACK + "13\t\towl\n"}, "line 3, has no end"),
        ({"north/x.txt": raven("Annotation", "1|1|2|owl", "1||5|owl")}, "line 3, has no start"),
        ({"north/x.txt": raven("Annotation", "1|1|2|owl", '1|4|5|"')}, "line 3, has no label"),
        ({"north/x.csv": "1,2,0.5,owl\n"}, "four cells"),
        ({"all.txt": raven("Begin File|Annotation", "1|1|2|a.wav|owl", "1|7|8|b.wav|owl")}, "File Offset"),
    ],
)
def test_annotations_that_cannot_be_used_are_refused_by_name(tmp_path, texts, cause):
    with pytest.raises(UserError, match=cause):
        raise UserError(*reading.read(write(tmp_path, texts, ["north/x.wav", "south/x.wav"])).problems)
    assert len(reading.read(tmp_path, columns={"label": "folder"}).recordings) == 2


@pytest.mark.parametrize("given", ["", "all.txt"])
@pytest.mark.parametrize(("heading", "folder"), [("Begin File", ""), ("Begin Path", "D:\\rec\\")])
def test_one_raven_table_may_cover_many_files(tmp_path, given, heading, folder):
    text = raven(f"{heading}|File Offset (s)|Annotation", f"1|1|2|{folder}a.wav|1|owl", f"1|7|7.5|{folder}b.wav|2|owl")
    write(tmp_path, {"all.txt": text}, ["a.wav", "b.wav"])
    assert events(reading.read(tmp_path / given)) == {"a.wav": [(1, 2, "owl")], "b.wav": [(2, 2.5, "owl")]}


def test_two_columns_of_labels_are_a_question_and_sites_are_groups(tmp_path):
    rows = {"a": ("1|2|5|owl|A|north", "1|9|12|frog|B|north"), "b": ("1|2|5|owl|B|south",)}
    write(tmp_path, {f"{n}.txt": raven("Annotation|Category|Site", *rows[n]) for n in rows}, ["a.wav", "b.wav"])
    by_annotation, by_category = answers(tmp_path)
    assert [(r.labels, r.group) for r in by_annotation.recordings] == [(("frog", "owl"), "north"), (("owl",), "south")]
    assert by_category.recordings[0].labels == ("A", "B")
    (tmp_path / "b.txt").write_text(raven("Annotation|Category|Site", "1|2|5|owl|A|south"))
    assert events(reading.read(tmp_path))["a.wav"] == EVENTS


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.BirdNET.selection.table.txt",
            raven(
                "Common Name|Species Code|Confidence|Begin Path|File Offset (s)",
                "1|2|5|owl|tawowl1|0.9|/data/a.wav|2",
                "1|5|9|nocall|nocall|1.0|/data/a.wav|5",
                "1|9|12|frog|frog1|0.8|/data/a.wav|9",
            ),
        ),
        (
            "a.BirdNET.results.csv",
            "Start (s),End (s),Scientific name,Common name,Confidence,File\n"
            "2,5,Strix,owl,0.9,C:\\x\\a.wav\n9,12,Rana,frog,0.8,C:\\x\\a.wav\n",
        ),
        ("a.BirdNET.results.txt", "2.0\t5.0\towl\t0.9\n9.0\t12.0\tfrog\t0.8\n"),
        ("a.csv", "2.0,0,3.0,owl\n9.0,1,3.0,frog\n"),
        ("a.csv", "TIME,VALUE,DURATION,LABEL\n2.0,100,3.0,owl\n9.0,200,3.0,frog\n"),
        ("detections.csv", "file,start,end,label,confidence,time\na.wav,2,5,owl,0.9,\na.wav,9,12,frog,0.8,\n"),
    ],
)
def test_other_programs_outputs_are_events(tmp_path, name, text):
    listing = reading.read(write(tmp_path, {name: text}, ["a.wav"]))
    assert events(listing) == {"a.wav": EVENTS}
    assert listing.recordings[0].channel is None


def test_detections_are_events_even_where_they_leave_no_gap(tmp_path):
    text = "file,start,end,label,confidence,time\na.wav,0,30,rain,0.9,\n"
    assert events(reading.read(write(tmp_path, {"detections.csv": text}, ["a.wav"]))) == {"a.wav": [(0, 30, "rain")]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "2\t5\tMäuse€\n"),
        ("a.txt", raven("Annotation", "1|2|5|Mäuse€")),
        ("manifest.csv", "file;start;end;label\na.wav;2;5;Mäuse€\n"),
    ],
)
def test_text_is_read_as_windows_saves_it(tmp_path, encoding, name, text):
    write(tmp_path, {name: text.replace("\n", "\r\n").encode(encoding)}, ["a.wav"])
    assert events(reading.read(tmp_path)) == {"a.wav": [(2, 5, "Mäuse€")]}


@pytest.mark.parametrize("root", ["D:\\rec\\", "/home/ann/rec/", "\\\\nas\\rec\\"])
def test_a_path_of_another_machine_is_found_by_its_ending(tmp_path, root):
    text = "file,label\n" + "".join(f"{root}{name}.wav,x\n" for name in ("a\\0", "b\\0", "b\\1"))
    listing = reading.read(write(tmp_path, {"manifest.csv": text}, ["a/0.wav", "b/0.wav", "a/1.wav"]))
    found = [r.file for r in listing.recordings if (tmp_path / r.file).exists()]
    assert found == ["a/0.wav", "b/0.wav"]


def test_a_tables_channel_counts(tmp_path):
    def channels(*rows, **settings):
        write(tmp_path, {"a.txt": raven("Annotation", *rows), "b.txt": ""}, ["a.wav", "b.wav"])
        return [r.channel for r in reading.read(tmp_path, **settings).recordings]

    assert channels("2|2|5|owl") == [2, 2]
    assert channels("1|2|5|owl", "2|2|5|owl") == [None, None]
    assert channels("1|2|5|owl", channel=2) == [2, 2]
    with pytest.raises(UserError, match="different channels"):
        channels("1|2|5|owl", "2|9|12|frog")
    first, second, mixed = answers(tmp_path)
    assert [events(listing)["a.wav"] for listing in (first, second, mixed)] == [EVENTS[:1], EVENTS[1:], EVENTS]
    assert "on other channels than 2 are left out" in notes(second)
