import csv
import itertools
import json
import shutil
import tracemalloc

import numpy as np
import pytest
import soundfile

import tfasc
from tests.support import RATE, ROOT, command, index, noise, vector
from tfasc.cli import printing
from tfasc.config import loading
from tfasc.corpora import demo
from tfasc.models import members

FIXTURE = ROOT / "tests/fixtures/run-format-1"


@pytest.fixture(scope="module")
def model(trained):
    return tfasc.load(trained.out)


def test_an_array_gives_what_its_file_gives(model, tmp_path):
    pcm = (noise((300_000, 2)) * 32768).astype(np.int16)
    soundfile.write(tmp_path / "a.flac", pcm, 48_000)
    expected = vector(model.predict(tmp_path / "a.flac"))
    for samples in (pcm, pcm / 32768, (pcm / 32768).mean(axis=1)):
        np.testing.assert_allclose(vector(model.predict(samples, sample_rate=48_000)), expected, atol=1e-5)
    with pytest.raises(tfasc.UserError, match="pass sample_rate"):
        model.predict(pcm)


def test_files_with_much_less_to_hear_than_training_had_are_classified_with_a_note(trained, model, tmp_path):
    length = model.segment_samples
    soundfile.write(tmp_path / "fine.wav", noise(length), RATE)
    soundfile.write(tmp_path / "low.wav", noise(length), RATE // 2)
    for name in ("short1.wav", "short2.wav"):
        soundfile.write(tmp_path / name, noise(length // 3), RATE)
    done = command("predict", trained.out, ".", "--json", cwd=tmp_path)
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 4)
    low, short = done.stderr.splitlines()
    assert low.startswith("note: low.wav: The audio is sampled far below")
    assert low.endswith(f"sample_rate={RATE // 2}.")
    assert short.startswith("note: 2 files, such as short1.wav: The audio is under half as long")


def test_one_bad_file_is_reported_and_the_rest_are_classified_in_order(trained, model, corpus, tmp_path):
    (tmp_path / "bad.wav").write_text("no audio")
    files = [corpus / "low-slow/place1-0.wav", tmp_path / "bad.wav", corpus / "high-quick/place0-0.wav"]
    done = command("predict", trained.out, *files, "--json")
    assert done.returncode == 2
    assert [line.split()[1] for line in done.stderr.splitlines()] == [str(files[1])]
    for line, file in zip(map(json.loads, done.stdout.splitlines()), files[::2], strict=True):
        expected = model.predict(file)
        assert line == {
            "file": str(file),
            "label": expected.label,
            "known": True,
            "probabilities": pytest.approx(expected.probabilities, abs=1e-5),
        }
    assert [bool(prediction.error) for prediction in model.predict(files)] == [False, True, False]


@pytest.mark.parametrize(("form", "separator", "column"), [("csv", ",", "label"), ("dcase", "\t", "scene_label")])
def test_a_folder_as_a_table_with_unknown_below_the_threshold(trained, model, corpus, form, separator, column):
    expected = model.predict(corpus / "low-slow")
    threshold = np.median([prediction.confidence for prediction in expected])
    done = command("predict", trained.out, corpus / "low-slow", "--format", form, "--min-confidence", threshold)
    table = list(csv.DictReader(done.stdout.splitlines(), delimiter=separator))
    assert [row[column] for row in table] == [p.label if p.confidence > threshold else "unknown" for p in expected]
    assert list(table[0])[-6:] == model.classes


def test_dcase_files_have_exact_names_and_paths_from_the_corpus(model, tmp_path, capsys):
    (tmp_path / "eval/audio").mkdir(parents=True)
    soundfile.write(tmp_path / "eval/audio/-1+.wav", noise(RATE), RATE)
    for given in ("eval", "eval/audio", "eval/audio/-1+.wav"):
        printing.predictions(model, [str(tmp_path / given)], "dcase2017", 0, False)
        assert capsys.readouterr().out.split("\t")[0] == "audio/-1+.wav"
    printing.predictions(model, [str(tmp_path / "eval")], "dcase", 0, False)
    assert capsys.readouterr().out.splitlines()[1].split("\t")[0] == "-1+.wav"


def test_a_run_and_its_export_open_in_a_folder_with_brackets(tmp_path):
    run = shutil.copytree(FIXTURE, tmp_path / "run [1]")
    expected = tfasc.load(FIXTURE).predict(noise(RATE), RATE)
    for opened in (run, tfasc.export(run, tmp_path / "export [2]")):
        assert tfasc.load(opened).predict(noise(RATE), RATE) == expected


def test_a_timeline_merges_neighbours_and_never_replaces_a_label_track(trained, model, corpus, tmp_path):
    first, second = (soundfile.read(corpus / f"{name}/place0-0.wav")[0] for name in ("low-slow", "high-flutter"))
    soundfile.write(tmp_path / "walk.wav", np.concatenate([first] * 3 + [second] * 2 + [second[:80]]), RATE)
    (tmp_path / "walk.labels.txt").write_text("edited")
    done = command("predict", trained.out, tmp_path / "walk.wav", "--timeline", "--json", "--out", tmp_path)
    assert [tuple(span.values()) for span in json.loads(done.stdout)["timeline"]] == [
        (0, 3, "low-slow", pytest.approx(model.predict(first, RATE).confidence, abs=1e-4), True),
        (3, 5.01, "high-flutter", pytest.approx(model.predict(second, RATE).confidence, abs=1e-4), True),
    ]
    assert (tmp_path / "walk.labels.txt").read_text() == "edited"
    assert (tmp_path / "walk-2.labels.txt").read_text().splitlines()[0] == "0.000000\t3.000000\tlow-slow"
    assert (tmp_path / "walk-2.png").read_bytes().startswith(b"\x89PNG")


def test_a_timeline_streams(model, tmp_path):
    peaks = []
    for minutes in (3, 15):  # By three minutes, a batch has met the blocks in its worst alignment.
        soundfile.write(tmp_path / "long.wav", np.resize(noise(RATE), int(minutes * 60 * RATE)), RATE)
        tracemalloc.start()
        assert model.timeline(tmp_path / "long.wav")[-1].end == minutes * 60
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


def test_evaluate_leaves_out_the_audio_that_the_model_was_trained_on(trained, model, corpus, tmp_path):
    demo.write(tmp_path / "new", places=1, seconds=1.5)
    (tmp_path / "new/manifest.csv").unlink()
    (tmp_path / "new/low-slow").rename(tmp_path / "new/LOW-slow")
    (tmp_path / "new/low-quick").rename(tmp_path / "new/other")
    files = [path for path in (tmp_path / "new").glob("*/*.wav") if path.parent.name != "other"]
    hits = [p.label == file.parent.name.lower() for p, file in zip(model.predict(files), files)]
    shutil.copy(corpus / "high-slow/place0-0.wav", tmp_path / "new/high-slow/seen.wav")
    scores = json.loads(command("evaluate", trained.out, "--data", tmp_path / "new", "--json").stdout)
    assert (scores["recordings"], scores["left_out"]) == (15, {"trained_on": 1, "unknown_class": 3})
    assert scores["accuracy"] == pytest.approx(np.mean(hits))


def test_a_run_of_format_1_opens_whole(tmp_path):
    run = shutil.copytree(FIXTURE, tmp_path / "run")
    expected = json.loads((FIXTURE.parent / "run-format-1.json").read_text())
    tone = 0.1 * np.sin(0.4 * np.arange(RATE))
    for opened in (run, tfasc.export(run, tmp_path / "export")):
        assert tfasc.load(opened).predict(tone, RATE).probabilities == pytest.approx(expected, abs=1e-4)
    assert loading.load(run / "config.yaml").systems == ["gru", "svm", "both"]
    for name, fold in itertools.product(("gru", "svm"), ("1", "all")):
        member = members.load(run / index(run)["systems"][name][fold])
        assert np.sum(member.score(np.zeros((1, 1, 4), np.float32))["posteriors"]) == pytest.approx(1)


def test_versions_count_up_and_other_classes_need_force(trained, tmp_path):
    assert [tfasc.export(FIXTURE, tmp_path).name for _ in range(2)] == ["1", "2"]
    done = command("export", trained.out, tmp_path)
    assert done.returncode == 2
    assert "--force" in done.stderr
    assert command("export", trained.out, tmp_path, "--force").stdout.strip() == str(tmp_path / "3")
    assert tfasc.load(tmp_path).classes == trained.metrics["corpus"]["classes"]


@pytest.mark.parametrize("name", ["m.onnx", "m.H5", "m.keras"])
def test_a_format_that_we_do_not_write_is_refused(tmp_path, name):
    with pytest.raises(tfasc.UserError, match=r"writes no \.\w+ files"):
        tfasc.export(FIXTURE, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_model_that_fails_its_check_never_appears(tmp_path):
    run = shutil.copytree(FIXTURE, tmp_path / "run")
    (facts,) = run.glob("models/*/assets.extra/tfasc.json")
    facts.write_text(json.dumps({**json.loads(facts.read_text()), "probe": [2, 2]}))
    with pytest.raises(tfasc.UserError, match="does not give the answer"):
        tfasc.export(run, tmp_path / "export")
    assert not [path for path in (tmp_path / "export").iterdir() if path.is_dir()]


@pytest.mark.parametrize("name", ["unknown", "events"])
def test_an_export_of_format_2_opens_whole(name):
    expected = json.loads((FIXTURE.parent / "exports-format-2.json").read_text())[name]
    model = tfasc.load(FIXTURE.parent / "exports-format-2" / name)
    tone = 0.1 * np.sin(0.4 * np.arange(RATE))
    answer = model.predict(tone, RATE)
    assert answer.label == expected["label"]
    assert answer.probabilities == pytest.approx(expected["probabilities"], abs=1e-4)
    assert answer.novelty == pytest.approx(expected["novelty"], abs=1e-2)
    np.testing.assert_allclose(model.embed(tone, RATE), expected["embedding"], atol=1e-2)
    assert [span.label for span in model.timeline(tone, RATE)] == expected["timeline"]
