import numpy as np
import pytest
from scipy.spatial.distance import pdist

from tfasc.review import ranking


def test_suspicion_is_the_probability_against_the_label():
    posteriors = np.array([[0.7, 0.2, 0.1], [0.7, 0.2, 0.1], [0.9, 0.8, 0.1]])
    labelled = np.array([[1, 0, 0], [0, 0, 1], [1, 0, 0]], bool)
    assert ranking.suspicion(posteriors, labelled) == pytest.approx([0.3, 0.9, 0.8])


def test_uncertainty_is_one_at_a_tie_or_a_threshold():
    assert ranking.uncertainty(np.array([[0.5, 0, 0.5], [0.1, 0.7, 0.2], [1, 0, 0]])) == pytest.approx([1, 0.5, 0])
    assert ranking.uncertainty(np.array([[0.2, 0], [0.1, 1], [0, 1]]), [0.2, 0.5]) == pytest.approx([1, 0.5, 0])


def test_positions_keep_distances():
    embeddings = np.random.default_rng(0).standard_normal((30, 3000)).astype(np.float32)
    assert pdist(ranking.positions(embeddings)) == pytest.approx(pdist(embeddings), rel=0.2)


def crowds(sizes, spread=0.01):
    rng = np.random.default_rng(0)
    crowd_of = np.repeat(np.arange(len(sizes)), sizes)
    return crowd_of, np.eye(len(sizes))[crowd_of] + spread * rng.standard_normal((len(crowd_of), len(sizes)))


def test_each_kind_of_sound_is_proposed_once_before_any_twice_and_a_sure_one_is_not():
    crowd_of, places = crowds([30, 20, 10, 5, 40])
    worths = ranking.worth(np.array([0.9, 0.9, 0.9, 0, 0])[crowd_of], is_unknown=crowd_of == 3)
    picks = ranking.propose(worths, places, 4, np.zeros(len(places), bool))
    assert crowd_of[picks].tolist() == [0, 1, 2, 3]


def test_settling_the_first_proposals_leaves_the_order_of_the_others():
    rng = np.random.default_rng(1)
    worths, places = rng.random(300), rng.standard_normal((300, 8))
    picks = ranking.propose(worths, places, 30, np.zeros(300, bool))
    assert ranking.propose(worths, places, 20, np.isin(np.arange(300), picks[:10])) == picks[10:]


def test_a_large_pool_that_is_mostly_one_silence_still_offers_its_other_sounds():
    crowd_of, places = crowds([90_000, 5000, 5000])
    places[crowd_of == 0] = places[0]
    picks = ranking.propose(np.array([1, 0.6, 0.6])[crowd_of], places, 20, np.zeros(len(places), bool))
    assert set(crowd_of[picks[:3]]) == {0, 1, 2}
    assert (crowd_of[picks] == 0).sum() == 1
