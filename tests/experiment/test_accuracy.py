"""Floors under the shipped configs on real audio. They lie a few mistakes below what is measured."""

import pytest

from tests.support import write_rows
from tfasc.config import loading
from tfasc.corpora.corpus import survey
from tfasc.features import weights


@pytest.fixture(scope="module")
def first_fold(real_data, tmp_path_factory):
    """ESC-10, tested on its first fold."""
    corpus = survey(loading.load("default", {"corpus": real_data / "esc10"}), remember=False)
    table = [
        {
            "file": corpus.root / recording.file,
            "label": recording.label,
            "group": group,
            "split": "test" if number in corpus.folds[0].test else "train",
        }
        for number, (recording, group) in enumerate(zip(corpus.recordings, corpus.groups))
    ]
    return write_rows(tmp_path_factory.mktemp("esc10") / "manifest.csv", table)


@pytest.mark.slow
@pytest.mark.parametrize(("config", "floor"), [("default", 0.9), ("best", 0.95)])
def test_the_accuracy_on_esc10_stays_over_its_floor(train, first_fold, config, floor):
    if config == "best" and not (weights.folder() / weights.YAMNET).is_file():
        pytest.skip("YAMNet's weights have not been downloaded")
    quick = {"feature_store": first_fold.with_name("store"), "deploy": "none", "copies": 1, "sample_rate": 16_000}
    result = train(config, first_fold.with_name("run"), first_fold, overrides=quick)
    assert result.accuracy >= floor
    assert result.metrics["systems"]["fused"]["conditions"]["simulated"]["accuracy"] >= floor - 0.1
