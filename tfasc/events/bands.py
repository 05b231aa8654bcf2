"""Whether the sought sounds lie in the band that a model hears. A bat's call does not lie in YAMNet's."""

from collections import defaultdict

import numpy as np

from tfasc import audio
from tfasc.errors import UserError
from tfasc.events.passages import Origin, Passage

EVENTS_PER_CLASS = 5
MAX_SECONDS = 5  # Of each.
FRAME_SAMPLES = 256
LOW_HZ = 300  # Below it, wind and handling may outweigh any call.
MIN_HEARD_SHARE = 0.1


def _heard_share(excerpt: audio.Excerpt, own_rate: int, rate: int) -> float:
    """Of the power in the sound's loudest frames, the share that lies under half of `rate`."""
    (samples,) = (np.concatenate(list(blocks)) for blocks in audio.read_each([excerpt], own_rate))
    frames = np.resize(samples, (max(len(samples) // FRAME_SAMPLES, 1), FRAME_SAMPLES))
    hz = np.fft.rfftfreq(FRAME_SAMPLES, 1 / own_rate)
    power = np.square(np.abs(np.fft.rfft(frames * np.hanning(FRAME_SAMPLES)))) * (hz >= LOW_HZ)
    by_frame = power.sum(axis=1)
    loudest = power[by_frame >= np.quantile(by_frame, 0.95)].sum(axis=0)
    return float(loudest[hz < rate / 2].sum() / loudest.sum()) if loudest.any() else 1.0


def unheard(passages: list[Passage], rate: int) -> list[str]:
    """The classes of which, by their first few events, nearly nothing is left at this sample rate."""
    shares: dict[str, list[float]] = defaultdict(list)
    for passage in passages:
        first = passage.excerpt.start
        for event in passage.events:
            if len(shares[event.label]) < EVENTS_PER_CLASS:
                start = max(event.start, first)
                end = min(event.end, first + passage.seconds, start + MAX_SECONDS)
                is_example = passage.origin == Origin.EXAMPLE
                excerpt = passage.excerpt if is_example else passage.excerpt._replace(start=start, end=end)
                is_within = passage.sample_rate <= rate or (end - start) * rate < FRAME_SAMPLES
                shares[event.label].append(1.0 if is_within else _heard_share(excerpt, passage.sample_rate, rate))
    return sorted(label for label, values in shares.items() if np.median(values) < MIN_HEARD_SHARE)


def check(passages: list[Passage], rate: int, advice: str) -> None:
    if names := unheard(passages, rate):
        raise UserError(f"The sound of {', '.join(names)} lies above {rate / 2000:g} kHz. {advice}")
