"""Stored values that guard the versions in fingerprints: a change of results must not reuse what is cached.

When one fails on purpose, raise the version that it names, and record the new values under the new version.
"""

import numpy as np
import pytest
import scipy.signal

import tfasc
from tests import stores
from tests.support import MEMBERS, RATE
from tfasc.config.member import Member
from tfasc.data import store
from tfasc.data.readers import ArrayReader
from tfasc.experiment import fits, systems
from tfasc.models import fusion, members
from tfasc.models.calibration import Examples
from tfasc.scoring.targets import OneLabel

OTHER_FUNCTIONALS = ["deviation", "change", "contrast", "modulation", "coherence", "sweeps"]
FEATURES = {
    "logmel": {"range_db": 60},
    "wpte": {"view": "episodes"},
    "wef": {},
    "compare": {},
    "functionals": {"kind": "logmel", "view": "summary", "functionals": OTHER_FUNCTIONALS},
}
# By version.
STORED_FEATURES = {1: {"logmel": -1.8895, "wpte": 3.1853, "wef": 1.2413, "compare": 1.6595, "functionals": -1.5988}}
STORED_FITS = {2: {"lstm": -1.2194, "gru": -1.3898, "cnn": -1.1177, "svm": -1.299, "lda": -1.5063, "kernel": -1.2418}}
STORED_FUSIONS = {1: {"calibrated": 1.9867, "learned": 2.083}}


def digest(values):
    """One number that moves with any of the values."""
    squashed = np.arcsinh(np.ravel(values).astype(float))
    return float(squashed @ np.random.RandomState(0).standard_normal(len(squashed)) / np.sqrt(len(squashed)))


def feature_digest(name):
    time = np.arange(2 * RATE) / RATE
    samples = 0.2 * scipy.signal.chirp(time, 100, 2, 3000) + 0.02 * np.random.RandomState(0).standard_normal(len(time))
    return digest(tfasc.extract(samples, RATE, **{"kind": name, **FEATURES[name]}))


def fit_digest(name):
    labels = np.arange(60) % 3
    values = np.random.RandomState(0).standard_normal((60, 32, 4)) + 0.1 * np.eye(4)[labels, None]
    values = values[:, :2] + np.eye(4)[labels, None] if name in ("svm", "lda", "kernel") else values
    member = Member.model_validate(MEMBERS[name])
    if name == "gru":  # So that the values do not depend on the processor.
        member = member.changed({"model.mixed_precision": False})
    fitted = members.fit(member, stores.training(values, labels, balance=True))
    return digest(np.log(members.posteriors(fitted.score, ArrayReader(values)).values))


def fusion_digest(rule):
    labels = np.arange(60) % 3
    posteriors = np.random.RandomState(0).dirichlet([1, 1, 1], (60, 2)) + 0.2 * np.eye(3)[labels, None]
    return digest(fusion.fit(rule, Examples(posteriors / 1.2, OneLabel(labels, 3), np.ones(60)), 60))


@pytest.mark.parametrize("name", FEATURES)
def test_features_are_those_of_the_stores_format(name):
    assert feature_digest(name) == pytest.approx(STORED_FEATURES[store.FORMAT][name], abs=2e-3)


@pytest.mark.parametrize("name", MEMBERS)
def test_fits_are_those_of_their_version(name):
    assert fit_digest(name) == pytest.approx(STORED_FITS[fits.VERSION][name], abs=2e-3)


@pytest.mark.parametrize("rule", ["calibrated", "learned"])
def test_fusions_are_those_of_their_version(rule):
    assert fusion_digest(rule) == pytest.approx(STORED_FUSIONS[systems.VERSION][rule], abs=2e-3)
