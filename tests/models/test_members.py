import numpy as np
import pytest

from tests import stores
from tfasc.config.member import Member
from tfasc.data.readers import ArrayReader
from tfasc.models import members

MODELS = {
    "lstm": {"units": 8, "dense": [], "epochs": 12, "learning_rate": 0.03},
    "gru": {"units": 8, "epochs": 12, "learning_rate": 0.03},
    "cnn": {"filters": [8], "epochs": 25, "learning_rate": 0.03},
}


def ramps(count, seed):
    """Rising or falling, in noise. The two classes hold the same values, so only their order tells them apart."""
    labels = np.arange(count) % 2
    ramp = np.linspace(-1, 1, 8)[:, None] * np.where(labels, 1, -1)[:, None, None]
    return ramp + 0.3 * np.random.default_rng(seed).standard_normal((count, 8, 2)), labels


@pytest.mark.parametrize("kind", MODELS)
def test_a_network_learns_the_order_of_steps_from_memory(kind):
    member = Member.model_validate({"features": "logmel", "model": {"kind": kind, "clip_steps": 8, **MODELS[kind]}})
    fitted = members.fit(member, stores.training(*ramps(128, seed=0)))
    values, labels = ramps(200, seed=1)
    posteriors = members.posteriors(fitted.score, ArrayReader(values)).values
    assert np.mean(posteriors.argmax(axis=1) == labels) > 0.95
