import tracemalloc

import numpy as np
import pytest
import soundfile

from tests.encoding import write
from tests.support import noise
from tfasc import UserError, audio

RATE = 8000
RANGES = [(50, 70), (0, 20), (10, 40), (10.5, 11), (35, None), (69.5, 70.02)]


def read_all(path, ranges):
    excerpts = [audio.Excerpt(path, start, end) for start, end in ranges]
    return [np.concatenate(list(blocks)) for blocks in audio.read_each(excerpts, RATE)]


@pytest.fixture
def decoded_samples(monkeypatch):
    """The length of each read from libsndfile."""
    lengths = []
    read = soundfile.SoundFile.read

    def counting(*arguments, **options):
        block = read(*arguments, **options)
        lengths.append(len(block))
        return block

    monkeypatch.setattr(soundfile.SoundFile, "read", counting)
    return lengths


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "mp3"])
def test_ranges_in_any_order_are_slices_of_the_whole_file(tmp_path, suffix, decoded_samples):
    path = write(tmp_path / f"long.{suffix}", noise(70 * RATE))
    pieces = read_all(path, RANGES)
    assert sum(decoded_samples) <= 70 * RATE
    whole = np.concatenate(list(audio.file_blocks(path, RATE)))
    for (start, end), piece, info in zip(RANGES, pieces, audio.inspect_each(path, RANGES)):
        np.testing.assert_array_equal(piece, whole[round(start * RATE) : end and round(end * RATE)])
        assert info.digest == audio.inspect(write(tmp_path / "cut.wav", piece, subtype="FLOAT")).digest


def test_a_late_range_is_reached_by_seeking(tmp_path, decoded_samples):
    read_all(write(tmp_path / "long.flac", noise(200 * RATE)), [(190, 191)])
    assert sum(decoded_samples) < 20 * RATE


def test_long_overlapping_ranges_take_bounded_memory(tmp_path):
    path = write(tmp_path / "long.wav", np.zeros(25_000_000, np.int16))  # 100 MB, as floats.
    tracemalloc.start()
    lengths = [sum(map(len, blocks)) for blocks in audio.read_each([audio.Excerpt(path, s) for s in (0, 1)], RATE)]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert lengths == [25_000_000, 25_000_000 - RATE]
    assert peak < 50e6


@pytest.mark.parametrize("suffix", ["wav", "mp3"])
def test_a_range_outside_its_file_is_refused_and_the_others_are_read(tmp_path, suffix):
    path = write(tmp_path / f"a.{suffix}", noise(2 * RATE))
    late, long, backwards, good = audio.inspect_each(path, [(100, None), (1, 3), (1, 0.5), (0, 1)])
    assert f"a.{suffix}: the range from 100 s to the end lies outside the file, which lasts 2.000 s" in str(late)
    assert "from 1 s to 3 s lies outside" in str(long)
    assert "is not a stretch of audio" in str(backwards)
    assert good.samples == RATE


def test_a_range_that_changed_after_it_was_checked_is_refused(tmp_path):
    path = write(tmp_path / "a.wav", noise(2 * RATE))
    excerpt = audio.Excerpt(path, 1, 2, audio.inspect(path, 1, 2).digest)
    write(path, noise(2 * RATE, seed=1))
    with pytest.raises(UserError, match="changed after it was checked"):
        [list(blocks) for blocks in audio.read_each([excerpt], RATE)]
