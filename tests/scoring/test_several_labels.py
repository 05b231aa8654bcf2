import numpy as np
import pytest
import tensorflow as tf
from scipy.ndimage import convolve1d
from scipy.special import expit
from sklearn import metrics as oracle

from tfasc.inference import timelines
from tfasc.inference.timelines import Span, Steps
from tfasc.models import fusion
from tfasc.models.calibration import Examples
from tfasc.scoring import decisions, events, multilabel
from tfasc.scoring.targets import SeveralLabels


def test_the_figures_are_scikit_learns():
    rng = np.random.default_rng(0)
    truth = rng.random((200, 3)) < [0.5, 0.2, 0.05]
    posteriors = expit(2 * truth + rng.standard_normal(truth.shape) - 1).round(1).clip(0.01, 0.99)  # With many ties.
    present = posteriors >= 0.6
    detections = multilabel.Detections(posteriors, present, SeveralLabels(truth), np.arange(200), np.arange(200) % 2)
    found = multilabel.summarise(detections, list("abc"), np.arange(200))
    assert found["mean_average_precision"] == pytest.approx(oracle.average_precision_score(truth, posteriors))
    assert found["f1"] == pytest.approx(oracle.f1_score(truth, present, average="micro"))
    assert found["log_loss"] == pytest.approx(oracle.log_loss(truth.ravel(), posteriors.ravel()))
    by_class = [[each[key] for each in found["by_class"].values()] for key in ("precision", "recall", "f1", "count")]
    np.testing.assert_allclose(by_class, oracle.precision_recall_fscore_support(truth, present))


@pytest.mark.parametrize("seed", range(5))
def test_both_kinds_of_f1_are_sed_evals(seed):
    sed_eval = pytest.importorskip("sed_eval", exc_type=ImportError)
    rng = np.random.default_rng(seed)

    def one_file():
        starts = rng.uniform(0.5, 20, 25)
        truth = [Span(start, start + rng.uniform(0.2, 3), str(rng.choice(list("abc"))), 1) for start in starts]
        shifts = rng.normal(0, 0.15, 20)
        answers = [
            span._replace(start=span.start + d, end=span.end + d + rng.random()) for span, d in zip(truth, shifts)
        ]
        return truth, [*answers, Span(1, 2, "d", 1)]

    files = [one_file() for _ in range(3)]
    found = events.summarise(files)
    by_segment = sed_eval.sound_event.SegmentBasedMetrics(list("abcd"), time_resolution=1.0)
    by_event = sed_eval.sound_event.EventBasedMetrics(list("abcd"), t_collar=0.2, percentage_of_length=0.5)
    for name, measure in (("segment_based", by_segment), ("event_based", by_event)):
        for sides in files:
            measure.evaluate(*([{"onset": s.start, "offset": s.end, "event_label": s.label} for s in x] for x in sides))
        expected = measure.results_overall_metrics()["f_measure"]
        assert 0.3 < found[name]["f1"] == pytest.approx(expected["f_measure"])
        assert found[name]["precision"] == pytest.approx(expected["precision"])
        assert found[name]["by_class"]["a"]["f1"] == pytest.approx(measure.class_wise_f_measure("a")["f_measure"])


@pytest.mark.parametrize("rule", ["calibrated", "learned"])
def test_a_fitted_rule_gives_each_class_its_true_probability(rule):
    rng = np.random.default_rng(0)
    priors = np.array([0.4, 0.05])
    truth = rng.random((20_000, 2)) < priors
    evidence = truth[:, None] - 0.5 + rng.standard_normal((20_000, 3, 2))  # Each member's exact log-likelihood ratio.
    posteriors = expit(2 * evidence + 1).astype("f")
    weights = fusion.fit(rule, Examples(posteriors, SeveralLabels(truth), np.ones(20_000)), 20_000)
    expected = expit(evidence.sum(axis=1) + np.log(priors / (1 - priors)))
    assert np.abs(fusion.fuse(rule, tf.constant(posteriors), weights) - expected).mean() < 0.01


def test_smoothing_is_a_triangle_that_stays_within_each_stretch():
    values = np.random.default_rng(0).random((12, 2))
    found = decisions.smoothed(values, decisions.smoothing_weights([0.5, 1.5], 0.5), np.repeat([7, 3], [5, 7]))
    np.testing.assert_allclose(found[:, 0], values[:, 0])
    expected = [convolve1d(part, np.array([1, 2, 3, 2, 1]) / 9, mode="nearest") for part in np.split(values[:, 1], [5])]
    np.testing.assert_allclose(found[:, 1], np.concatenate(expected))


def test_a_long_event_is_smoothed_further_than_a_short_one():
    rng = np.random.default_rng(0)
    steps = np.arange(3000)
    truth = np.stack([steps % 60 < 20, steps % 10 == 0], axis=1)
    held_out = expit(3 * truth - 1.5 + rng.standard_normal(truth.shape))
    rule = decisions.choose_for_steps(held_out, truth, np.ones(3000), np.zeros(3000), hop_seconds=0.5)
    assert rule.reach_seconds[0] >= 1 > rule.reach_seconds[1]


def test_a_span_starts_and_ends_where_its_probability_crosses_the_threshold():
    _, edges = timelines.step_places(np.arange(2, 7), length=2, hop=1, steps=1)  # The middles are 1, 2, 3, 4 and 5.
    edges[-1] = 6  # A timeline's last step runs to the end of the sound.
    steps = Steps(edges, np.array([[0, 1], [0.8, 1], [0.8, 0], [0.2, 0], [0, 0.9]]))
    spans = timelines.merged(timelines.above(steps.each(), ["a", "b"], np.array([0.4, 0.5]), interpolate=True))
    assert [span.label for span in spans] == ["b", "a", "b"]
    np.testing.assert_allclose([span[:2] for span in spans[:2]], [(0, 2.5), (1.5, 3 + 2 / 3)])
    assert spans[2].end == 6
