import json
import shutil

import numpy as np
import pytest
import soundfile
import yaml
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.plugins.hparams import metadata

import tfasc
from tests.support import LDA, command, noise, rows, stamps, tasks_in_this_process, write_rows
from tfasc.config.search import Tune
from tfasc.corpora import demo
from tfasc.experiment.oracle import Oracle

SPACE = {"model.shrinkage": {"min": 0.01, "max": 1.0, "log": True}, "features.bands": [2, 16]}
TUNED = {"members": {"lda": {**LDA, "tune": {"space": SPACE, "trials": 6}}}, "deploy": "none"}


def searched(folder, epochs=27, **settings):
    """Search a bowl whose lowest point is at the choice [3] and x = 0.3."""
    oracle, trials = Oracle(Tune.model_validate(settings), epochs, 0, folder), []
    while wave := oracle.ask():
        for proposal in wave:
            oracle.tell(proposal, abs(proposal.values.get("x", 0.3) - 0.3) + (proposal.values.get("c", [3]) != [3]))
        trials += [(proposal.values, proposal.epochs) for proposal in wave]
    return trials


@pytest.mark.parametrize("algorithm", ["random", "bayesian", "hyperband"])
def test_a_search_keeps_its_budget_and_repeats_itself(tmp_path, algorithm):
    settings = {"algorithm": algorithm, "trials": 6, "space": {"x": {"min": 0.0, "max": 1.0}, "c": [0, 0.1, [3]]}}
    trials = searched(tmp_path / "a", **settings)
    assert len(trials) == 6
    assert trials == searched(tmp_path / "b", **settings)


def test_hyperband_trains_its_best_trials_for_longer_and_the_last_in_full(tmp_path):
    trials = searched(tmp_path, 100, algorithm="hyperband", trials=23, space={"x": {"min": 0.0, "max": 1.0}})
    assert sorted(epochs for _, epochs in trials) == [11] * 9 + [33] * 8 + [100] * 6
    best = min((values for values, _ in trials), key=lambda values: abs(values["x"] - 0.3))
    assert (best, 100) in trials


@pytest.mark.parametrize("algorithm", ["grid", "hyperband"])
def test_a_small_space_is_searched_whole(tmp_path, algorithm):
    trials = searched(tmp_path, algorithm=algorithm, space={"c": [0, 0.1, [3]], "x": [0.1, 0.3]})
    assert sorted(map(str, trials)) == sorted(str(({"c": c, "x": x}, None)) for c in (0, 0.1, [3]) for x in (0.1, 0.3))


@pytest.mark.parametrize("algorithm", ["hyperband", "bayesian"])
def test_a_small_range_of_whole_numbers_is_searched_whole(tmp_path, algorithm):
    trials = searched(tmp_path, algorithm=algorithm, space={"n": {"min": 1, "max": 16, "log": True}})
    assert sorted(values["n"] for values, _ in trials) == list(range(1, 17))


@pytest.mark.parametrize(("algorithm", "trials"), [("grid", None), ("random", 24), ("bayesian", 9), ("hyperband", 20)])
def test_a_search_spends_its_whole_budget_on_distinct_trials(tmp_path, algorithm, trials):
    space = {"x": [0.1, 0.2, 0.3, 0.4, 0.5], "c": [0, 1, 2, [3], 4]}
    made = searched(tmp_path, algorithm=algorithm, trials=trials, space=space)
    assert len(made) == len(set(map(str, made))) == (trials or 25)


def test_a_grid_that_its_budget_would_cut_short_is_refused(train, tmp_path):
    tune = {"algorithm": "grid", "trials": 2, "space": {"model.shrinkage": [0.1, 0.2, 0.3]}}
    with pytest.raises(tfasc.UserError, match="is a grid of 3 points"):
        train({"members": {"lda": {**LDA, "tune": tune}}}, tmp_path)


def test_a_bayesian_search_prints_no_warnings(tmp_path, recwarn):
    oracle, costs = Oracle(Tune(space={"x": {"min": 0.0, "max": 1.0}}, trials=12), 1, 0, tmp_path), iter(noise(12, 0))
    while wave := oracle.ask():
        for proposal in wave:
            oracle.tell(proposal, float(next(costs)))
    assert not [str(warning.message) for warning in recwarn if "sklearn" in warning.filename]


def test_tuning_never_sees_a_folds_test_recordings(train, own_corpus, tmp_path):
    first = train(TUNED, tmp_path / "a", own_corpus).metrics["tuning"]["lda"]["1"]
    table = rows(own_corpus / "manifest.csv")
    for number, row in enumerate(table):
        if row["split"] == "test":
            row["label"] = "low-slow"
            soundfile.write(own_corpus / row["file"], noise(8000, number), 8000)
    write_rows(own_corpus / "manifest.csv", table)
    second = train(TUNED, tmp_path / "b", own_corpus, workers=2).metrics["tuning"]["lda"]["1"]
    assert first == second
    assert first["best"]["accuracy"] == max(trial["accuracy"] for trial in first["trials"])
    chosen = json.loads((tmp_path / "a/run.json").read_text())["systems"]["lda"]["1"]
    member = json.loads((tmp_path / "a" / chosen / "fit.json").read_text())["member"]
    assert member["model"]["shrinkage"] == first["best"]["values"]["model.shrinkage"]
    assert "Tuning lda" in (tmp_path / "a/report.html").read_text()


def test_tune_resumes_and_writes_a_config_that_is_marked_as_optimistic(train, own_corpus, common, tmp_path):
    write_rows(own_corpus / "manifest.csv", [{**row, "split": ""} for row in rows(own_corpus / "manifest.csv")])
    config = {**TUNED, "folds": 2, "feature_store": str(common / "store")}
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(config))
    run = tmp_path / "run"
    done = command("tune", "--config", tmp_path / "c.yaml", "--data", own_corpus, "--out", run, "--workers", 1)
    assert "(best)" in done.stdout
    assert "trial 6:" in done.stderr
    best = (run / "best.yaml").read_text()

    events = EventAccumulator(str(run / "tensorboard/trials/lda/fold-all/1"))
    events.Reload()
    content = events.PluginTagToContent("hparams")[metadata.SESSION_START_INFO_TAG]
    assert set(SPACE) <= set(metadata.parse_session_start_info_plugin_data(content).hparams)
    assert "inner_accuracy" in events.Tags()["tensors"]

    shutil.rmtree(run / "searches")
    shutil.rmtree(next(run.glob("fits/*")))
    kept = stamps(run, "fits/*/fit.json")
    with tasks_in_this_process():
        tfasc.search(tmp_path / "c.yaml", own_corpus, run, workers=1, quiet=True)
    assert (run / "best.yaml").read_text() == best
    assert len(stamps(run, "fits/*/fit.json").items() - kept.items()) == 1

    assert "optimistic" in str(train(run / "best.yaml", run, data=None))
    fewer = write_rows(own_corpus / "fewer.csv", rows(own_corpus / "manifest.csv")[1:])
    assert "optimistic" in str(train(run / "best.yaml", tmp_path / "fewer", fewer))
    demo.write(tmp_path / "other", places=2, seconds=1.1)
    assert "optimistic" not in str(train(run / "best.yaml", tmp_path / "other run", tmp_path / "other"))

    space = {"members.lda.tune.space": {"model.shrinkage": [0.5]}}
    with tasks_in_this_process():
        _, outcomes = tfasc.search(config, own_corpus, run, overrides=space, workers=1, quiet=True)
    assert [trial["values"] for trial in outcomes["lda"].trials] == [{"model.shrinkage": 0.5}]
    assert len(list(run.glob("searches/*"))) == 2


def test_a_sweep_over_seeds_is_reported_as_mean_and_spread(train, tmp_path):
    model = {"kind": "gru", "units": 4, "epochs": 1}
    member = {"features": LDA["features"], "model": model, "sweep": {"model.dropout": [0.5]}, "seeds": [1, 2]}
    result = train({"members": {"a": member}, "deploy": "none"}, tmp_path / "run")
    seeds = [result.metrics["systems"][f"a/dropout=0.5/seed={seed}"] for seed in (1, 2)]
    assert seeds[0]["log_loss"] != seeds[1]["log_loss"]
    accuracies = [100 * seed["accuracy"] for seed in seeds]
    assert f"{np.mean(accuracies):.1f} ± {np.std(accuracies, ddof=1):.1f}" in str(result)
    assert "<h2>Sweeps" in (result.out / "report.html").read_text()
