"""The config of a run of 0.2.0 reads its corpus as it did. The notes here are those that 0.2.0 wrote."""

import json
import shutil

import pytest
import yaml

from tests.corpora.trees import write
from tests.support import ROOT
from tfasc import runs
from tfasc.config import loading
from tfasc.corpora.corpus import listing_of
from tfasc.errors import UserError
from tfasc.recordings import Recording
from tfasc.review.folder import Folder

UNLABELLED = "So what lies between the ranges is unlabelled, and is not used. To change that, set between=background."
SITES = [f"{label}/{site}/0.wav" for label in ("hum", "noise") for site in ("north", "south")]
AUDIO = ["a.wav", "b.wav", "c.wav", "d.wav"]


def old_run(corpus, layout, notes=(), start=0.0, **described):
    """The released run, as if it had trained on this corpus, which gave it no groups."""
    run = shutil.copytree(ROOT / "tests/fixtures/run-with-record", corpus.parent / "run")
    config = run / "config.yaml"
    config.write_text(config.read_text().replace("/data/tones", str(corpus)))
    metrics = json.loads((run / "metrics.json").read_text())
    metrics["corpus"] |= {"name": corpus.name, "layout": layout, "notes": notes, **described}
    (run / "metrics.json").write_text(json.dumps(metrics))
    for path in run.glob("records/*/recordings.json"):
        record = json.loads(path.read_text())
        record["recordings"] |= {"given_group": [None] * 12, "start": [start] * 12}
        path.write_text(json.dumps(record))
    return run


def stored(run):
    return yaml.safe_load((run / "config.yaml").read_text())


def read(run, **changes):
    """Through a dump, as the config is stored again by the next training."""
    config = loading.load(runs.with_own_reading(stored(run) | changes, run))
    listing = listing_of(loading.load(yaml.safe_load(loading.dump(config, ""))))
    assert not listing.problems
    return listing


def test_class_folders_stay_the_classes_whatever_their_names_and_sub_folders(tmp_path):
    corpus = write(tmp_path / "data", {"people.csv": "file,patient_id\nhum/north/0.wav,1\n"}, SITES)
    run = old_run(corpus, "one folder per class")
    with pytest.raises(UserError):
        listing_of(loading.load(stored(run)))
    listing = read(run)
    assert listing.task == "single-label"
    assert listing.recordings == [Recording(file, file.partition("/")[0]) for file in SITES]


def test_a_table_keeps_its_columns_and_uses_no_other(tmp_path):
    lines = [f"{file},{'AB'[row % 2]},n{row % 3},{row // 2},2,01:00,01:10" for row, file in enumerate(AUDIO)]
    table = "\n".join(["filename,category,annotation,hive_id,channel,start,end", *lines])
    notes = ["In manifest.csv, these columns are read: filename as the file, category as the label.", UNLABELLED]
    run = old_run(write(tmp_path / "data", {"manifest.csv": table}, AUDIO), "manifest", notes, start=60.0)
    assert read(run).recordings == [Recording(file, "AB"[row % 2], start=60, end=70) for row, file in enumerate(AUDIO)]


def test_a_column_of_lists_with_one_label_each_stays_multi_label(tmp_path):
    corpus = write(tmp_path / "data", {"manifest.csv": "file,labels\na.wav,dog\nb.wav,cat\n"}, AUDIO[:2])
    notes = ["In manifest.csv, these columns are read: labels as the label."]
    assert read(old_run(corpus, "manifest", notes, multi_label=True)).task == "multi-label"


def test_long_ranges_with_gaps_stay_scenes_unless_between_is_changed(tmp_path):
    corpus = write(tmp_path / "data", {"a.txt": "0\t10\tA\n18\t29\tB\n"}, ["a.wav"])
    run = old_run(corpus, "label tracks", [UNLABELLED])
    assert (read(run).task, read(run).between) == ("single-label", "unlabelled")
    assert read(run, between="background").task == "events"


def test_another_corpus_is_read_afresh(tmp_path):
    run = old_run(write(tmp_path / "data", {}, SITES), "one folder per class")
    other = stored(run) | {"corpus": str(tmp_path / "other")}
    assert runs.with_own_reading(other, run) == other
    (run / "config.yaml").write_text(yaml.safe_dump(other))
    assert runs.with_own_reading(other, run) == other


def test_the_corpus_that_a_review_began_from_is_read_as_the_earlier_state_read_it(tmp_path):
    run = old_run(write(tmp_path / "data", {}, SITES), "one folder per class")
    source = stored(run)
    runs.keep_earlier(run, "first")
    (run / "config.yaml").write_text(yaml.safe_dump(source | {"corpus": str(run / "review/manifest.csv")}))
    assert runs.with_own_reading(source, run)["columns"]["label"] == "folder"


def test_the_columns_of_the_first_corpus_do_not_overrule_a_reviews_labels(tmp_path):
    corpus = write(tmp_path / "data", {}, SITES)
    run = old_run(corpus, "one folder per class")
    manifest = run / "review/manifest.csv"
    manifest.write_text(f"file,label,group\n{corpus / SITES[0]},wasp,x\n")
    (recording,) = read(run, corpus=str(manifest), columns={"label": "folder", "group": None}).recordings
    assert (recording.label, recording.group) == ("wasp", "x")


def test_training_and_reviewing_take_that_reading(tmp_path):
    run = old_run(write(tmp_path / "data", {}, SITES), "one folder per class")
    for config in (loading.load(run / "config.yaml"), loading.load("default", Folder(run).source_settings())):
        assert {recording.label for recording in listing_of(config).recordings} == {"hum", "noise"}
    assert loading.load(run / "config.yaml", {"corpus": run / "review/manifest.csv"}).columns is None
