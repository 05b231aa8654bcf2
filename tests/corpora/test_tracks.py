import numpy as np
import pytest
import soundfile

from tests.corpora.trees import errors, said
from tests.support import LDA, RATE, noise
from tfasc import UserError
from tfasc.config import loading
from tfasc.corpora.corpus import survey
from tfasc.corpora.readers import labelling, layouts
from tfasc.events import takes

EVENTS = [("a.wav", 1.5, 3.0, "dog, small"), ("a.wav", 2.0, 4.25, "rain")]
AUDACITY = "1.500000\t3.000000\tdog, small\n2.000000\t4.250000\train\n"
RAVEN = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tAnnotation\n"
    "1\tWaveform 1\t1\t1.5\t3.0\t0.0\t900.0\tdog, small\n1\tSpectrogram 1\t1\t1.5\t3.0\t0.0\t900.0\tdog, small\n"
    "2\tWaveform 1\t1\t2.0\t4.25\t0.0\t900.0\train\n2\tSpectrogram 1\t1\t2.0\t4.25\t0.0\t900.0\train\n"
)
DCASE = "a.wav\t1.5\t3.0\tdog, small\na.wav\t2.0\t4.25\train\n"
TABLES = {
    "a.txt": AUDACITY,
    "a.labels.txt": AUDACITY.replace(".", ",").replace("small\n", "small\n\\\t100,000000\t900,000000\n"),
    "a.wav.ann": AUDACITY,
    "a.Table.1.selections.txt": RAVEN,
    "events.txt": DCASE,
    "meta.txt": DCASE.replace("a.wav\t", "a.wav\tstreet\t"),
    "strong.tsv": "filename\tonset\toffset\tevent_label\n" + DCASE,
    "manifest.csv": "file\tstart\tend\tlabel\n" + DCASE.replace("1.5", "0:00:01.5"),
}
SAVED_AS = {
    "clean": lambda text: text,
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "semicolons": lambda text: text.replace("\t", ";"),
    "quoted labels": lambda text: text.replace("dog, small", '"dog, small"'),
    "a title": lambda text: "Morning survey\n" + text,
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\t\t\n\n"),
    "headers in capitals": lambda text: text.replace("Begin Time", "BEGIN TIME").replace("onset", "ONSET"),
}


def folder_with(folder, tables, seconds=None):
    for name, text in tables.items():
        (folder / name).write_bytes(text.encode())
    for number, (name, length) in enumerate((seconds or {"a.wav": 5}).items()):
        soundfile.write(folder / name, noise(length * RATE, number), RATE)
    return folder


def surveyed(folder, **settings):
    return survey(loading.load({"members": {"lda": LDA}, "corpus": str(folder), **settings}), remember=False)


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("name", TABLES)
def test_every_kind_of_table_gives_the_same_events_however_it_is_saved(tmp_path, name, form):
    listing = layouts.read(folder_with(tmp_path, {name: SAVED_AS[form](TABLES[name])}))
    assert [(row.file, row.start, row.end, row.label) for row in listing.recordings] == EVENTS
    assert not listing.problems


def test_a_point_label_stands_for_the_second_around_it_even_at_the_files_end(tmp_path):
    corpus = surveyed(folder_with(tmp_path, {"a.txt": "2\t2\tclick\n29.9\t29.9\tclick\n"}, {"a.wav": 30}))
    assert [event[:2] for event in corpus.cut.source.recordings[0].events] == [(1.5, 2.5), (29.4, 30)]
    assert any("2 point label(s)" in note for note in said(corpus))


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ({"a.txt": "1\t2\tdog\n4\t7\tdog\n"}, r"a.txt, line 2, has a range that lies outside a.wav"),
        ({"manifest.csv": "file,label,start,end\na.wav,x,0,4\na.wav,y,4,20\n"}, r"line 3: .* lies outside the file"),
        ({"a.txt": "1\t2\tdog\n3\t4\t\n"}, "line 2, has no label"),
        ({"a.txt": AUDACITY, "a.labels.txt": AUDACITY}, "several label tracks"),
        ({"a.txt": RAVEN.replace("Annotation", "Notes")}, "no filled column named Annotation"),
    ],
)
def test_a_bad_range_is_refused_by_its_line(tmp_path, tables, cause):
    with pytest.raises(UserError, match=cause):
        raise UserError(*errors(surveyed(folder_with(tmp_path, tables))))


def test_notes_beside_the_audio_are_no_tracks(tmp_path):
    for label in ("bus", "park"):
        (tmp_path / label).mkdir()
        folder_with(tmp_path / label, {"a.txt": "Recorded at 10 in the morning.\n"})
    assert [row.label for row in layouts.read(tmp_path).recordings] == ["bus", "park"]


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("file,label\n1.wav,bus\n1.wav,dog\n2.wav,dog\n2.wav,cat\n", [("bus", "dog"), ("cat", "dog")]),
        ("file,label\n1.wav,bus;dog\n2.wav,dog\n", [("bus", "dog"), ("dog",)]),
        ('file,labels\n1.wav,"dog, small | bus"\n2.wav,\n', [("bus", "dog, small"), ()]),
        ('file,labels\n1.wav,"Bus,Dog"\n2.wav,Dog\n', [("Bus", "Dog"), ("Dog",)]),
        ('file,labels\n1.wav,"dog, small"\n2.wav,bus\n', [None] * 2),
        ('file,label\n1.wav,"bus,dog"\n2.wav,dog\n3.wav,bus\n', [None] * 3),
    ],
)
def test_what_makes_a_corpus_multi_label(tmp_path, text, labels):
    (tmp_path / "manifest.csv").write_text(text)
    assert [row.labels for row in labelling.settle(layouts.read(tmp_path)).recordings] == labels


@pytest.mark.parametrize(
    ("track", "setting", "between", "has_events"),
    [
        ("1\t2\ta\n8\t9\tb\n", None, "background", True),
        ("0\t5\ta\n5\t10\tb\n", None, "unlabelled", False),
        ("0\t60.1\ta\n60\t90\tb\n95\t300\ta\n", None, "unlabelled", False),
        ("0\t60\ta\n30\t90\tb\n80\t120\ta\n", None, "unlabelled", True),
        ("1\t2\ta\n8\t9\tb\n", "unlabelled", "unlabelled", False),
        ("0\t60\ta\n99\t150\tb\n", "background", "background", True),
    ],
)
def test_what_lies_between_the_ranges_is_decided_and_said(tmp_path, track, setting, between, has_events):
    listing = labelling.settle(layouts.read(folder_with(tmp_path, {"a.txt": track})), setting)
    assert (listing.between, listing.recordings[0].events is not None) == (between, has_events)
    assert any(f"between the ranges is {between}" in note for note in said(listing))


def test_a_step_has_the_labels_of_the_events_that_fill_half_of_it(tmp_path):
    names = [f"{letter}.wav" for letter in "abcde"]
    tracks = {name.replace("wav", "txt"): "1.4\t3.6\tdog\n3\t3.2\tclick\n" for name in names} | {"e.txt": ""}
    corpus = surveyed(folder_with(tmp_path, tracks, dict.fromkeys(names, 6)), segment_seconds=2)
    starts = np.arange(5)
    truth = takes.marked(corpus.recordings[0].events, corpus.classes, starts, starts + 2)
    assert [np.compress(step, corpus.classes).tolist() for step in truth] == [
        [],
        ["dog"],
        ["click", "dog"],
        ["click"],
        [],
    ]
    assert corpus.groups.tolist() == list(range(5))
    assert not corpus.label_matrix[-1].any()


@pytest.mark.parametrize(
    "track", ["0\t150\tbus\n150\t300\tpark\n", "".join(f"{t}\t{t + 2}\tdog\n" for t in range(0, 300, 7))]
)
def test_one_long_file_is_split_by_blocks_of_time_with_a_gap(tmp_path, track):
    corpus = surveyed(folder_with(tmp_path, {"a.txt": track}, {"a.wav": 300}))
    assert not errors(corpus)
    assert len(corpus.folds) == 5
    assert "by blocks of 15 s, each less a gap of 1.5 s" in corpus.folds_note
    times = np.array([(row.start, row.end) for row in corpus.recordings])
    for _, train, test in corpus.folds:
        gaps = np.maximum(times[train, :1] - times[test, 1], times[test, 0] - times[train, 1:])
        assert gaps.min() == pytest.approx(1.5, abs=0.1)


def test_annotated_files_that_are_all_copies_are_refused_as_that(tmp_path):
    for name in "abcde":
        soundfile.write(tmp_path / f"{name}.wav", noise(5 * RATE), RATE)
        (tmp_path / f"{name}.txt").write_text(AUDACITY)
    (problem,) = errors(surveyed(tmp_path))
    assert "copies of each other" in problem


def test_a_stored_task_makes_no_class_of_a_folder_without_tracks(tmp_path):
    (tmp_path / "later").mkdir()
    folder_with(tmp_path, {"a.txt": AUDACITY}, {"a.wav": 5, "later/b.wav": 5})
    assert surveyed(tmp_path, task="events").classes == surveyed(tmp_path).classes == ["dog, small", "rain"]
    assert "later" in surveyed(tmp_path, unlabelled="field").classes
