import errno
import json
import os
import resource
import shutil
import signal
import subprocess
import time
import tracemalloc

import numpy as np
import pytest
import soundfile
from filelock import FileLock

import tfasc
from tests.detection.seasons import EVENTS, Meter, record, two_sites
from tests.inference import small_models
from tests.support import COMMAND, RATE, command, launch, rows, stamps
from tfasc.corpora.readers import reading
from tfasc.detection import tables
from tfasc.detection.folder import open_folder

DOG = ("north/20260412_050000.WAV", "2.000", "3.000", "dog", "1.0000", "2026-04-12T05:00:02.000")
CAT = ("south/20260412_050000.WAV", "4.000", "6.000", "cat", "1.0000", "2026-04-12T05:00:04.000")
RESULTS = ("detections.csv", "files.csv", "detections.selections.txt", "report.html", "detections.json")


@pytest.fixture
def audio(tmp_path):
    return two_sites(tmp_path / "audio")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "found"


@pytest.fixture
def meter():
    return Meter()


def table(out):
    return [tuple(row.values()) for row in rows(out / "detections.csv")]


def scenes(corpus):
    """Of the two classes of the small .tflite file."""
    paths = [path for name in ("low-slow", "high-quick") for path in sorted((corpus / name).glob("*.wav"))]
    return np.concatenate([soundfile.read(path)[0] for path in paths])


def results(out):
    return {name: (out / name).read_text() for name in RESULTS}


def test_the_table_has_each_event_under_its_own_path_with_its_clock_time(meter, audio, out):
    done = meter.run("detect", audio, "--out", out)
    assert (done.returncode, done.stderr) == (0, "")
    assert list(rows(out / "detections.csv")[0]) == ["file", "start", "end", "label", "confidence", "time"]
    assert table(out) == [DOG, CAT]
    heard = [(row["seconds"], row["detections"], row["time"]) for row in rows(out / "files.csv")]
    assert heard[1:] == [("10.000", "1", "2026-04-12T05:00:00.000"), ("10.000", "0", "2026-04-12T07:00:00.000")]


def test_python_gives_the_tables_rows_and_several_folders_keep_their_names(meter, audio):
    found = meter.model.detect([audio / "north", audio / "south", audio / DOG[0]])
    assert found == [(DOG[0], 2, 3, "dog", 1, DOG[5]), (CAT[0], 4, 6, "cat", 1, CAT[5])]
    assert meter.model.detect(audio / DOG[0], workers=1)[0].file == "20260412_050000.WAV"


@pytest.mark.parametrize("name", ["EVENTS", "LITE"])
def test_any_models_detections_are_its_timeline(name, corpus, tmp_path):
    model = tfasc.load(getattr(small_models, name))
    soundfile.write(tmp_path / "walk.flac", np.append(scenes(corpus), small_models.hums_and_whistles(30.3)), RATE)
    expected = [span for span in model.timeline(tmp_path / "walk.flac") if span.known]
    found = model.detect(tmp_path, workers=1)
    assert [row.label for row in found] == [span.label for span in expected] != []
    for row, span in zip(found, expected):
        assert (row.start, row.end, row.confidence) == pytest.approx((span.start, span.end, span.confidence), abs=1e-3)


@pytest.mark.parametrize("by_peak", [True, False])
def test_kept_steps_give_the_timeline_wherever_they_are_cut(by_peak, tmp_path, monkeypatch):
    monkeypatch.setattr("tfasc.detection.steps.READ_BYTES", 100)
    model = Meter(decisions={**EVENTS, "reach_seconds": [0.5, 0.75], "by_peak": by_peak}).model
    levels = np.random.default_rng(0).uniform(-1, 1, 200)
    path = record(tmp_path / "a.wav", *((n / 2, n / 2 + 0.5, level) for n, level in enumerate(levels)), seconds=99.9)
    found, expected = model.detect(path), model.timeline(path)
    assert len(found) == len(expected) > 20
    np.testing.assert_allclose([(*row[1:3], row[4]) for row in found], [(*s[:2], s[3]) for s in expected], atol=2e-3)


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        (["--threshold", "0.2"], ["dog", "dog", "cat"]),
        (["--threshold", "Dog=0.2, cat=1"], ["dog", "dog"]),
        (["--threshold", "cat=0.2"], ["dog", "cat"]),
        (["--classes", "CAT"], ["cat"]),
    ],
)
def test_another_threshold_or_list_of_classes_decodes_nothing(meter, audio, out, options, labels):
    record(audio / CAT[0], (4, 6, -0.9))
    meter.run("detect", audio, "--out", out)
    segments = meter.segments
    done = meter.run("detect", audio, "--out", out, *options)
    assert "of which 3 had been heard before" in done.stdout
    assert ([row[3] for row in table(out)], meter.segments) == (labels, segments)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--classes", "dogs"], "no class 'dogs'. Did you mean dog?"),
        (["--classes", ","], "list of classes is empty"),
        (["--threshold", "40"], "from 0 to 1"),
        (["--threshold", "nan"], "from 0 to 1"),
        (["--threshold", "0,4"], "is not a number"),
        (["--threshold", "dog=0,4"], "cannot be read"),
        (["--timezone", "Mars"], "no time zone 'Mars'"),
        (["--time-pattern", "%H%M"], "needs a year"),
        (["missing"], "missing does not exist"),
    ],
)
def test_bad_options_are_refused_before_anything_is_heard(meter, audio, out, options, message):
    done = meter.run("detect", audio, "--out", out, *options)
    assert (done.returncode, meter.segments, out.exists()) == (2, 0, False)
    assert message in done.stderr


def test_many_classes_are_kept_compactly_and_their_names_may_hold_commas(tmp_path, out):
    meter = Meter(
        ["Chicken, rooster", "Chicken", *map(str, range(519))],
        {**EVENTS, "thresholds": [0.5] * 521, "reach_seconds": [0.25] * 521},
    )
    path = record(tmp_path / "a.wav", (2, 3, 0.8), (5, 6, -0.8), seconds=120)
    meter.run("detect", path, "--out", out, "--classes", "chicken, rooster,7", "--threshold", "Chicken, rooster=0.4")
    assert table(out) == [("a.wav", "2.000", "3.000", "Chicken, rooster", "0.8000", "")]
    assert next(out.rglob("*.zip")).stat().st_size < 480 * 521 / 20


def test_new_changed_and_damaged_work_is_done_again_and_the_rest_is_not(meter, audio, out, tmp_path):
    meter.run("detect", audio, "--out", out)
    record(audio / "east/a.flac", (1, 2, 0.9))
    record(audio / CAT[0], (7, 8, -0.9))
    kept = out / ".steps" / open_folder(out).files[0].steps
    kept.write_bytes(kept.read_bytes()[:-30])
    (out / ".tfasc-partial-1.csv").write_text("file,sta")
    meter.segments = 0
    meter.run("detect", audio, "--out", out)
    assert meter.segments == 30
    resumed = results(out)
    shutil.rmtree(out)
    meter.run("detect", audio, "--out", out)
    assert resumed == results(out)
    assert len(table(out)) == 3
    assert not list(out.rglob(".tfasc-partial-*"))


def test_twins_from_two_recorders_are_not_taken_for_each_other(meter, audio, out):
    for path in audio.rglob("*.WAV"):
        os.utime(path, ns=(0, 0))
    assert [row.label for site in ("north", "south") for row in meter.model.detect(audio / site, out)] == ["dog", "cat"]


def test_another_model_replaces_the_last_ones_rows_and_clips(meter, audio, out):
    meter.run("detect", audio, "--out", out, "--clips")
    Meter(gain=-1).run("detect", audio, "--out", out, "--clips")
    assert [(row[0], row[3]) for row in table(out)] == [(DOG[0], "cat"), (CAT[0], "dog")]
    assert sorted(path.relative_to(out).parts[1:3] for path in out.rglob("*.wav")) == [
        ("cat", "north"),
        ("dog", "south"),
    ]


def test_a_model_whose_file_was_replaced_is_refused(tmp_path, audio):
    model = tfasc.load(shutil.copy2(small_models.LITE, tmp_path))
    os.replace(shutil.copy(small_models.LITE, tmp_path / "new"), model.folder)
    with pytest.raises(tfasc.UserError, match="has changed since"):
        model.detect(audio)


def test_a_bad_file_and_a_name_too_long_are_named_and_the_rest_go_on(meter, audio, out):
    (audio / "a.wav").write_bytes(b"")
    (audio / "notes.txt").write_text("rain")
    record(audio / f"{'b' * 250}.wav", (1, 2, 0.9))
    done = meter.run("detect", audio, "--out", out, "--tracks", "--clips")
    assert done.returncode == 2
    assert all(part in done.stderr for part in ("a.wav is empty", "b.wav cannot be written", "such as notes.txt"))
    assert table(out)[1:] == [DOG, CAT]
    assert (len(list(out.rglob("*.wav"))), len(list(out.rglob("*.labels.txt")))) == (3, 3)
    bad = rows(out / "files.csv")[0]
    assert (bad["seconds"], bad["detections"], "is empty" in bad["error"]) == ("0.000", "", True)
    with pytest.warns(UserWarning, match="a.wav is empty"):
        assert len(meter.model.detect(audio)) == 3


def test_a_full_disk_leaves_the_last_results_and_no_empty_track(meter, audio, out, monkeypatch):
    def full(spans):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    meter.run("detect", audio, "--out", out)
    before = results(out)
    monkeypatch.setattr(tables, "audacity_track", full)
    done = meter.run("detect", audio, "--out", out, "--tracks", "--threshold=0.1")
    assert (done.returncode, "Free some space" in done.stderr) == (2, True)
    assert results(out) == before
    assert not list(out.rglob("*.labels.txt"))


def test_clips_hold_their_detections_and_are_never_heard_as_audio(meter, audio):
    out = audio / "north"
    meter.model.channel = 2  # These files are mono.
    for _ in range(2):
        assert meter.run("detect", audio, "--out", out, "--clips", "--tracks").stderr == ""
        assert table(out) == [DOG, CAT]
    clip, rate = soundfile.read(out / "clips/dog/north/20260412_050000_2.000-3.000.wav")
    np.testing.assert_array_equal(clip, soundfile.read(audio / DOG[0])[0][int(1.75 * rate) : int(3.25 * rate)])


def test_what_a_user_has_edited_is_kept(meter, audio, out):
    meter.run("detect", audio, "--out", out, "--tracks")
    edited = ("detections.csv", "tracks/north/20260412_050000.labels.txt")
    for name in edited:
        (out / name).write_text("checked")
    done = meter.run("detect", audio, "--out", out, "--tracks", "--threshold=0.2")
    assert "2 file(s) had been edited" in done.stderr
    kept = {path.relative_to(out / "edited/1").as_posix(): path.read_text() for path in out.glob("edited/**/*.*")}
    assert kept == dict.fromkeys(edited, "checked")


@pytest.mark.parametrize("written", ["detections.csv", "detections.selections.txt", "tracks"])
def test_what_is_written_reads_back_and_holds_no_formula(written, audio, out):
    (audio / "south").rename(audio / "=south")
    Meter(["=1+1", "cat"]).run("detect", audio, "--out", out, "--tracks")
    if written == "tracks":
        data = shutil.copytree(out / written, audio, dirs_exist_ok=True)
    else:
        text = (out / written).read_text()
        assert not any(cell.startswith("=") for cell in text.replace(",", " ").split())
        data = out / written
    listing = reading.read(data, task="events")
    events = [(row.file, event) for row in listing.recordings for event in row.events]
    assert sorted((file.split("/")[-2], event.start, event.end, event.label) for file, event in events) == [
        ("=south", 4, 6, "cat"),
        ("north", 2, 3, "=1+1"),
    ]


def test_scenes_leave_out_background_and_take_a_threshold(tmp_path):
    model = Meter(["park", "Background"], decisions=None).model
    path = record(tmp_path / "a.wav", (0, 2, 0.9), (2, 4, -0.9), (4, 5, 0.6), seconds=5)
    assert [row[1:4] for row in model.detect(path)] == [(0, 2, "park"), (4, 5, "park")]
    assert [row[1:4] for row in model.detect(path, threshold=0.7)] == [(0, 2, "park")]
    assert [row[1:4] for row in model.detect(path, classes=["background"])] == [(2, 4, "Background")]


def test_the_folder_knows_its_audio_and_gives_any_threshold_without_it(meter, audio, out):
    meter.run("detect", "audio", "--out", out, "--threshold=dog=0.9", cwd=audio.parent)
    shutil.rmtree(audio)
    found = open_folder(out)
    assert found.audio == audio
    assert [f"{row.start:.3f}" for row in found.detections()] == [row[1] for row in table(out)]
    assert [row.confidence for row in found.detections(threshold=0.1, classes=["dog"])] == [1, 0.3]


def test_two_commands_do_not_write_one_folder(meter, audio, out):
    with FileLock(out / ".steps/lock"):
        assert "Another command is writing" in meter.run("detect", audio, "--out", out).stderr


def test_memory_does_not_grow_with_a_files_length(tmp_path):
    model = Meter([*map(str, range(521))], {**EVENTS, "thresholds": [0.5] * 521, "reach_seconds": [0.25] * 521}).model
    peaks = []
    for minutes in (10, 40):
        path = record(tmp_path / "a.wav", (5, 6, 0.9), seconds=60 * minutes)
        tracemalloc.start()
        assert len(model.detect(path)) == 1
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 4e6


@pytest.fixture
def many(corpus, tmp_path):
    minute = np.resize(scenes(corpus), 60 * RATE)
    for number in range(60):
        path = tmp_path / f"many/{number}.wav"
        path.parent.mkdir(exist_ok=True)
        soundfile.write(path, np.roll(minute, number * RATE), RATE)
    command("detect", small_models.LITE, path.parent, "--out", tmp_path / "unbroken")
    return path.parent


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT, "full"])
def test_after_a_kill_or_a_full_disk_the_table_is_that_of_an_unbroken_run(many, out, tmp_path, ending):
    words = ["detect", small_models.LITE, many, "--out", out]
    if ending == "full":
        done = launch(*words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)))
        assert "Free some space" in done.stderr
    else:
        with subprocess.Popen([COMMAND, *words], stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and not stamps(out, ".steps/*/*/[0-9a-f]*.zip"):
                time.sleep(0.005)
            process.send_signal(ending)
    assert not (out / "detections.csv").exists()
    kept = stamps(out, ".steps/*/*/[0-9a-f]*.zip")
    assert command(*words).returncode == 0
    assert kept
    assert kept.items() <= stamps(out, ".steps/*/*/*.zip").items()
    assert table(out) == table(tmp_path / "unbroken") != []


@pytest.mark.slow
def test_a_cluster_gives_the_same_table(many, out, tmp_path):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        done = command("detect", small_models.LITE, many, "--out", out, "--scheduler", cluster.scheduler_address)
    assert done.returncode == 0, done.stderr
    assert table(out) == table(tmp_path / "unbroken") != []


def test_stdin_gives_a_line_for_each_event_and_takes_no_option_of_files(meter, audio, out):
    samples = soundfile.read(record(audio / "a.wav", (1, 2, 0.9), (8, 9, 0.3)), dtype="int16")[0].tobytes()
    done = meter.run("detect", "-", "--sample-rate", RATE, "--threshold=dog=0.2", input=samples)
    assert [json.loads(line)["label"] for line in done.stdout.splitlines()] == ["dog", "dog"]
    assert "--out is for files" in meter.run("detect", "-", "--out", out).stderr
    assert "are for live audio" in meter.run("detect", audio, "--webhook", "http://127.0.0.1:1").stderr
