"""The sample rate of a run."""

from tfasc.corpora.corpus import Corpus

MAX_DEFAULT_RATE = 48_000


def choose(corpus: Corpus, wanted: int | None) -> int:
    """`wanted` is the config's `sample_rate`."""
    return wanted or min(corpus.commonest_rate, MAX_DEFAULT_RATE)
