import numpy as np
import pytest

from tfasc import audio


@pytest.mark.parametrize(
    ("samples", "starts"), [(100, [0]), (104, [0]), (105, [0, 5]), (250, [0, 100, 150]), (300, [0, 100, 200])]
)
def test_the_last_segment_ends_with_the_recording_whatever_the_blocks(samples, starts):
    for seed in range(10):
        cuts = np.sort(np.random.default_rng(seed).integers(0, samples, seed))
        found = list(audio.segments(np.split(np.arange(samples, dtype=np.float32), cuts), 100))
        assert [segment.tolist() for _, segment in found] == [list(range(s, s + 100)) for s in starts]


def test_a_short_recording_is_repeated():
    ((end, segment),) = audio.segments([np.array([1, 2, 3], np.float32)], 7)
    assert (end, segment.tolist()) == (3, [1, 2, 3, 1, 2, 3, 1])


@pytest.mark.parametrize(("hop", "ends"), [(40, [100, 140, 180, 220, 250]), (130, [100, 230, 250])])
def test_a_segmenter_gives_each_segment_as_soon_as_it_is_complete(hop, ends):
    segmenter = audio.Segmenter(100, hop)
    buffer = np.zeros(10, np.float32)  # Reused, as a sound card's is.
    found = []
    for start in range(0, 250, 10):
        buffer[:] = np.arange(start, start + 10)
        completed = segmenter.push(buffer)
        assert all(segment.end == start + 10 for segment in completed)
        found += completed
    found += segmenter.finish()
    assert [(end, samples.tolist()) for end, samples in found] == [(end, list(range(end - 100, end))) for end in ends]
