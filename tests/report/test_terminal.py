"""What training prints at its end."""

import shlex
from copy import deepcopy
from dataclasses import replace

import pytest

from tests.support import LDA, command

PAIR = {"members": {"plain": LDA, "shrunk": {**LDA, "model": {"kind": "lda", "shrinkage": 0.9}}}, "simulate": False}
ENSEMBLE = {**PAIR, "fusions": {"fused": {"rule": "mean"}}}


@pytest.fixture(scope="module")
def ensemble(train, tmp_path_factory):
    return train(ENSEMBLE, tmp_path_factory.mktemp("terminal") / "my run")


def test_an_ensemble_leads_with_the_task_and_one_figure_and_leaves_its_members_to_the_report(ensemble):
    task, figure, test, *_ = str(ensemble).splitlines()
    assert task == "Task: give each recording one label, out of 6 classes."
    assert figure.startswith(f"It labels {100 * ensemble.accuracy:.1f}% of the recordings correctly")
    assert "The corpus has 72" in test
    assert "shrunk" not in str(ensemble)
    assert "shrunk" in (ensemble.out / "report.html").read_text()


def test_the_next_command_runs_as_it_is_printed(ensemble, corpus):
    _, _, *words, _ = shlex.split(str(ensemble).splitlines()[-1])
    done = command(*words, corpus / "low-slow/place0-0.wav")
    assert (done.returncode, words[0]) == (0, "predict")


@pytest.mark.parametrize(
    ("recalls", "sentences"),
    [
        ([1, 0.5, 0.9, 0.25, 0.8, 1], ["It is weakest on d (25% correct), b (50% correct), e (80% correct)."]),
        ([1, 0.5, 1, 1, 1, 1], ["It is weakest on b (50% correct)."]),
        ([1, 1, 1, 1, 1, 1], []),
    ],
)
def test_the_weakest_tested_classes_are_named(ensemble, recalls, sentences):
    metrics = deepcopy(ensemble.metrics)
    by_class = {name: {"count": 3, "recall": recall} for name, recall in zip("abcdef", recalls)}
    metrics["systems"]["fused"]["by_class"] = {**by_class, "untested": {"count": 0, "recall": 0.0}}
    assert [line for line in str(replace(ensemble, metrics=metrics)).splitlines() if "weakest" in line] == sentences


@pytest.mark.parametrize(
    "changes",
    [
        {"fusions": {}},
        {"paper": "wavelets-svm"},
        {"members": {"shrunk": {**LDA, "sweep": {"model.shrinkage": [0.1, 0.9]}}}},
    ],
    ids=["no fusion", "a paper", "a sweep"],
)
def test_a_config_that_compares_systems_prints_a_row_for_each(train, tmp_path, changes):
    result = train({**ENSEMBLE, **changes}, tmp_path / "run")
    first_words = [line.partition(" ")[0] for line in str(result).splitlines()]
    assert first_words[0] == "Task:"
    assert set(result.metrics["systems"]) < set(first_words)
