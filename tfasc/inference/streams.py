"""The steps of a sound that is still arriving."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from tfasc.audio import Segmenter
from tfasc.inference.batches import Scored, Scorer, stacked
from tfasc.inference.timelines import Step
from tfasc.scoring.decisions import smoothed


def scored(blocks: Iterable[np.ndarray], segmenter: Segmenter, scorer: Scorer) -> Iterator[Scored]:
    """A batch is the segments that one block completes, so that none waits for later audio."""
    for block in blocks:
        yield from scorer.of_one(segmenter.push(block))
    yield from scorer.of_one(segmenter.finish())


def steps(
    segments: Iterable[Scored], weights: np.ndarray, rate: int, overlap_seconds: float, duration: Callable[[], float]
) -> Iterator[Step]:
    """Each step, once the later segments that smooth it have come. `duration` is asked at the end.

    The last step of a file runs to its end. Where segments do not overlap and nothing is smoothed, a step is given
    before we know that it is the last. The scrap of audio after it is then one more step, with the same answer.
    """
    reach = len(weights) // 2
    awaited = max(reach, 1) if overlap_seconds else reach
    recent: deque[Scored] = deque(maxlen=reach + 1 + awaited)
    start = 0.0
    waiting = 0  # Of the recent segments, those whose step is yet to be given.

    def next_step(end: float | None = None) -> Step:
        nonlocal start, waiting
        segment = recent[-waiting]
        step = Step(
            start=start,
            end=segment.end / rate - overlap_seconds / 2 if end is None else end,
            probabilities=smoothed(stacked(recent, "probabilities"), weights)[-waiting],
            novelty=float(segment.outputs["novelty"]) if "novelty" in segment.outputs else None,
        )
        start = step.end
        waiting -= 1
        return step

    for segment in segments:
        recent.append(segment)
        waiting += 1
        if waiting > awaited:
            yield next_step()
    while waiting > 1:
        yield next_step()
    if start < duration():
        waiting = 1
        yield next_step(duration())
