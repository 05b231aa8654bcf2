import numpy as np
import pytest
import scipy.stats
from sklearn.metrics import f1_score

import tfasc
from tests.experiment.test_events import SPECTRUM, write_scapes
from tests.support import ROOT
from tfasc import runs
from tfasc.files import write_json
from tfasc.recordings import Recording
from tfasc.report import comparing
from tfasc.runs.record import Record
from tfasc.scoring.statistics import Ratio, paired_difference


def write_run(folder, labels, answers, classes="xyz", several=False, digests=None, untested=()):
    """Each letter is a class. The recordings are in groups of two."""
    entries = [
        Recording(f"/{n}", name=f"{n}", labels=tuple(label), group_number=n // 2, folds=("1",), digest=f"audio{digest}")
        for n, (label, digest) in enumerate(zip(labels, digests or range(len(labels))))
    ]
    for row in untested:
        entries[row] = entries[row]._replace(folds=())
    answered = np.array([[name in answer for name in classes] for answer in answers])
    Record(entries, list(classes), several, None, "lda", answered.astype(float), answered).save(folder / "records/key")
    runs.update_index(folder, record="records/key")
    write_json(folder / "metrics.json", {"deploy": "lda", "optimistic": False})
    return folder


def difference(a, b, groups):
    return paired_difference(Ratio(a * 1.0, np.ones(len(a))), Ratio(b * 1.0, np.ones(len(b))), groups)


@pytest.mark.parametrize("size", [1, 4])
def test_with_equal_groups_the_interval_is_that_of_a_paired_t_test_on_their_means(size):
    a, b = np.random.default_rng(0).random((2, 200)) < [[0.7], [0.8]]
    expected = scipy.stats.ttest_rel(b.reshape(-1, size).mean(axis=1), a.reshape(-1, size).mean(axis=1))
    assert difference(a, b, np.arange(200) // size)[1:] == pytest.approx(expected.confidence_interval())


@pytest.mark.parametrize("count", [3, 10, 100])
def test_equally_good_systems_are_seldom_told_apart_though_whole_groups_go_wrong_together(count):
    rng = np.random.default_rng(0)
    claims = 0
    for _ in range(1000):
        groups = np.repeat(np.arange(count), rng.integers(1, 12, count))
        a, b = rng.random((2, len(groups))) < rng.beta(1.6, 0.4, (2, count))[:, groups]
        _, low, high = difference(a, b, groups)
        claims += low > 0 or high < 0
    assert claims <= 70


def test_five_groups_that_all_improve_prove_nothing_and_six_do():
    assert [difference(np.zeros(n), np.ones(n), np.arange(n)).low > 0 for n in (1, 5, 6)] == [False, False, True]


def test_recordings_are_paired_by_their_audio_and_not_by_their_names(tmp_path):
    a = write_run(tmp_path / "a", "xxyyz", "xyyxz")
    b = write_run(tmp_path / "b", "zyyxx", "zyxxx", digests=[9, 3, 2, 1, 0])
    result = tfasc.compare(a, b)
    assert (result["recordings"], result["score_a"], result["score_b"]) == (4, 0.5, 0.75)
    assert [file["name"] for file in result["newly_right"]] == ["1", "3"]
    assert [(file["name"], file["answer_a"], file["answer_b"]) for file in result["newly_wrong"]] == [
        ("2", ["y"], ["x"])
    ]
    assert result["classes"]["y"] == {"count": 2, "score_a": 0.5, "score_b": 0.5, "newly_right": 1, "newly_wrong": 1}
    assert tfasc.compare(b, a)["difference"] == -result["difference"]


def test_taking_the_models_answers_for_labels_is_no_gain(tmp_path):
    answers = "xy" * 20
    result = tfasc.compare(write_run(tmp_path / "a", "xyyx" * 10, answers), write_run(tmp_path / "b", answers, answers))
    assert (result["verdict"], result["recordings"], len(result["relabelled"])) == ("same", 20, 20)
    assert result["by_labels_b"]["difference"] == 0
    assert "20 recording(s) whose labels differ" in comparing.page(result)


def table_of(result, title):
    (table,) = [table for table in comparing.page(result).tables if table[0][0] == title]
    return table


def test_a_relabelling_is_told_from_which_label_to_which_and_what_was_dropped_is_named(tmp_path):
    a = write_run(tmp_path / "a", "xxxyyzz", "yyxzyzz")
    result = tfasc.compare(a, write_run(tmp_path / "b", "yyxzz", "yyxzz", digests=[0, 1, 2, 3, 5]))
    assert "labels differ: 2 from x to y, 1 from y to z." in comparing.page(result)
    moves = [row[:3] for row in table_of(result, "relabelled")]
    assert moves == [["relabelled", "from", "to"], ["0", "x", "y"], ["1", "x", "y"], ["3", "y", "z"]]
    assert table_of(result, "only A tested")[1:] == [["4", "y", "dropped"], ["6", "z", "dropped"]]


def test_a_recording_that_only_trains_is_not_called_dropped(tmp_path):
    a, b = write_run(tmp_path / "a", "xyx", "xyx"), write_run(tmp_path / "b", "xyx", "xyx", untested=[2])
    assert table_of(tfasc.compare(a, b), "only A tested")[1:] == [["2", "x", "not tested"]]


@pytest.fixture(scope="module")
def detectors(train, tmp_path_factory):
    """In the test files of the second, every event is marked high."""
    folder = tmp_path_factory.mktemp("detectors")
    config = {"members": {"lda": {"features": SPECTRUM, "model": "lda"}}, "inner_folds": 2, "deploy": "none"}
    return [
        train(config, folder / name, write_scapes(folder / f"{name}-scapes", labels))
        for name, labels in {"right": ("high", "low"), "wrong": ("high", "high")}.items()
    ]


def test_detectors_are_compared_by_their_recall_and_alarms_and_by_no_figure_of_windows(detectors):
    result = tfasc.compare(*(run.out for run in detectors))
    a, b = (run.metrics["systems"]["lda"]["by_class"]["low"] for run in detectors)
    assert a["alarms_per_hour"] < b["alarms_per_hour"]
    alarms = [f"{side['alarms_per_hour']:.1f}" for side in (a, b)]
    assert ["low", f"{100 * a['recall']:.1f}", "", *alarms] in table_of(result, "class")
    assert set(result) == {"measure", "a", "b"}
    assert "F1" not in comparing.page(result)


def test_a_detector_is_not_compared_with_a_released_run_of_windows_or_with_a_classifier(detectors, tmp_path):
    windows = write_run(tmp_path / "windows", "xy", "xy", several=True)
    write_json(windows / "metrics.json", {"deploy": "lda", "corpus": {"multi_label": True, "window_seconds": 1.0}})
    write_json(windows / "run.json", {"format": 1, "record": "records/key"})
    for pair in ([windows, detectors[0].out], [detectors[0].out, windows], [windows, windows]):
        with pytest.raises(tfasc.UserError, match=r"windows is a run of events from tfasc 0\.2\.0"):
            tfasc.compare(*pair)
    with pytest.raises(tfasc.UserError, match=r"right finds events, and .*clips labels whole recordings"):
        tfasc.compare(write_run(tmp_path / "clips", "xy", "xy"), detectors[0].out)


def test_an_answer_of_a_new_class_is_a_mistake_and_is_explained(tmp_path):
    a = write_run(tmp_path / "a", "xy" * 10, "xy" * 10, classes="xy")
    result = tfasc.compare(a, write_run(tmp_path / "b", "xy" * 10 + "zz", "xz" * 10 + "zz"))
    assert (result["verdict"], result["difference"], list(result["classes"])) == ("worse", -0.5, ["y"])
    assert "Only B has the class(es) z" in comparing.page(result)


def test_several_labels_are_compared_by_f1_on_the_classes_of_both(tmp_path):
    truth, first, second = np.random.default_rng(0).random((3, 60, 3)) < 0.4

    def letters(matrix):
        return [np.array(list("xyz"))[row].tolist() for row in matrix]

    a = write_run(tmp_path / "a", letters(truth & [True, True, False]), letters(first), classes="xy", several=True)
    result = tfasc.compare(a, write_run(tmp_path / "b", letters(truth), letters(second), several=True))
    assert (result["measure"], result["recordings"]) == ("F1", 60)
    for key, answered in (("score_a", first), ("score_b", second)):
        assert result[key] == pytest.approx(f1_score(truth[:, :2], answered[:, :2], average="micro"))
        assert result["classes"]["y"][key] == pytest.approx(f1_score(truth[:, 1], answered[:, 1]))


def test_a_released_run_is_compared_by_name_and_the_page_says_what_it_lacks():
    run = ROOT / "tests/fixtures/run-format-1"
    result = tfasc.compare(run, run)
    assert (result["a"]["system"], result["recordings"], result["score_a"], result["verdict"]) == ("both", 2, 1, "same")
    assert "Neither run knows its groups" in result._repr_html_()


def test_what_cannot_be_compared_is_refused(tmp_path):
    a = write_run(tmp_path / "a", "xy", "xy")
    others = {
        "no recording in common": write_run(tmp_path / "b", "xy", "xy", digests=[7, 8]),
        "label no recording alike": write_run(tmp_path / "c", "pq", "pq", classes="pq"),
        "is not a run": tmp_path / "missing",
        "lists no earlier state": None,
    }
    for message, other in others.items():
        with pytest.raises(tfasc.UserError, match=message):
            tfasc.compare(a, other)
