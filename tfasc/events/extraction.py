"""A bundle, as a worker makes it: from audio to the features and the truth of each step."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tfasc import audio
from tfasc.events import decoded, mixtures, takes
from tfasc.events.passages import ALWAYS_TRAINS, Origin, Passage
from tfasc.events.takes import NO_PASSAGE, Bundle, Overlay, Stepping, StepTable
from tfasc.features import bank, hearings
from tfasc.features.hearings import Copy, SegmentId
from tfasc.files import fingerprint, is_whole, sealed
from tfasc.inference import timelines

BATCH_SAMPLES = 1 << 19
MIXTURE_MARGIN_SECONDS = 0.3  # At least this much audio lies before an example, and after it.
DEAD_AIR_SECONDS = 3


class _Take(NamedTuple):
    segments: list[np.ndarray]
    is_step: np.ndarray  # For each step of each segment, whether it counts.
    table: StepTable


def _take(samples: np.ndarray, bundle: Bundle, origin: Origin, passage: int, part: int) -> _Take:
    """Cut as a deployed model cuts it. No class is marked yet."""
    audio_format, hop_samples, steps = bundle.stepping
    ends, segments = zip(*audio.segments([samples], audio_format.segment_samples, hop_samples))
    is_step, edges = timelines.step_places(np.array(ends), audio_format.segment_samples, hop_samples, steps)
    edges = np.append(edges[:-1], len(samples)) / audio_format.sample_rate
    count = len(edges) - 1
    table = StepTable(
        take=np.zeros(count, int),
        origin=np.full(count, str(origin)),
        passage=np.full(count, passage),
        part=np.full(count, part),
        audio_part=np.full(count, part),
        level_db=np.full(count, np.nan),
        start=edges[:-1],
        end=edges[1:],
        truth=np.zeros((count, len(bundle.classes)), bool),
        overlaid=np.zeros((count, len(bundle.classes)), bool),
        teaches=np.ones(count, bool),
    )
    return _Take(list(segments), is_step, table)


def _of_passage(samples: np.ndarray, bundle: Bundle, number: int) -> _Take:
    passage = bundle.passages[number]
    take = _take(samples, bundle, passage.origin, number, passage.part)
    starts, ends = take.table.start + passage.excerpt.start, take.table.end + passage.excerpt.start
    truth = takes.marked(passage.events, bundle.classes, starts, ends)
    return take._replace(table=take.table._replace(start=starts, end=ends, truth=truth))


def _with_example(take: _Take, mixture: mixtures.Mixture, example: Passage, bundle: Bundle, is_known: bool) -> _Take:
    """`is_known` says whether the take's truth holds for what lies under the example."""
    table, rate = take.table, bundle.stepping.audio_format.sample_rate
    starts, ends = (np.round(seconds * rate).astype(int) for seconds in (table.start, table.end))
    is_heard = mixture.is_heard(starts, ends)
    has_foreground = np.array([mixture.foreground[start:end].any() for start, end in zip(starts, ends)])
    is_clear = (ends <= mixture.start) | ~has_foreground
    overlaid = is_heard[:, None] & np.isin(bundle.classes, [event.label for event in example.events])
    table = table._replace(
        level_db=np.full(len(starts), mixture.level_db),
        truth=table.truth | overlaid,
        overlaid=overlaid,
        teaches=is_heard | (is_clear & is_known),
    )
    return take._replace(table=table)


def _as_it_came(samples: np.ndarray, overlay: Overlay, bundle: Bundle) -> _Take:
    start, end = mixtures.sound_range(samples, bundle.stepping.audio_format.sample_rate)
    alone = mixtures.Mixture(np.zeros_like(samples), samples - samples.mean(), start, end, level_db=np.nan)
    take = _take(samples, bundle, Origin.EXAMPLE, overlay.number, overlay.part)
    return _with_example(take, alone, overlay.example, bundle, is_known=False)


def _mixture_place(length: int, stepping: Stepping, rng: np.random.Generator) -> tuple[int, int]:
    """Where an example starts, anywhere in a hop, and the samples of the whole segments that then hold it."""
    segment_samples, hop_samples = stepping.audio_format.segment_samples, stepping.hop_samples
    margin = round(MIXTURE_MARGIN_SECONDS * stepping.audio_format.sample_rate) + segment_samples - hop_samples
    start = margin + int(rng.integers(hop_samples))
    hops = -(-max(start + length + margin - segment_samples, 0) // hop_samples)
    return start, segment_samples + hops * hop_samples


def _mixture(
    sound: np.ndarray, overlay: Overlay, heard: dict[int, np.ndarray], bundle: Bundle, rng: np.random.Generator
) -> _Take:
    rate = bundle.stepping.audio_format.sample_rate
    lengths = np.array([len(samples) for samples in heard.values()])
    number = list(heard)[rng.choice(len(heard), p=lengths / lengths.sum())]
    under = bundle.passages[number]
    sound, length = mixtures.altered(sound, rate, under.sample_rate, rng)
    start, total = _mixture_place(length, bundle.stepping, rng)
    offset = int(rng.integers(max(len(heard[number]) - total, 0) + 1))
    background = np.resize(heard[number][offset : offset + total], total)
    mixture = mixtures.mixed(sound, length, background, start, rng)
    take = _take(background + mixture.foreground, bundle, Origin.MIXTURE, overlay.number, overlay.part)
    # A background that was too short is repeated, and so are its events.
    in_file = under.excerpt.start + (offset / rate + take.table.start) % under.seconds
    truth = takes.marked(under.events, bundle.classes, in_file, in_file + take.table.end - take.table.start)
    take = take._replace(table=take.table._replace(truth=truth, audio_part=np.full(len(truth), under.part)))
    return _with_example(take, mixture, overlay.example, bundle, is_known=under.origin == Origin.MARKED)


def _example(overlay: Overlay, rate: int) -> np.ndarray:
    """A click that is cut very close gets the length which trimming would leave of it, or it could fill no step."""
    samples = decoded.read({overlay.number: overlay.example}, rate, {})[overlay.number]
    return np.pad(samples, (0, max(round(mixtures.TRIM_SECONDS * rate) - len(samples), 0)))


def _copied(take: _Take, copy: Copy, passage: Passage, rate: int) -> _Take:
    """Each segment meets a recorder of its own, so that a few long recordings still meet many."""
    segments = [
        hearings.heard(copy, samples, rate, SegmentId(fingerprint(passage.identity, passage.excerpt.start, number), 0))
        for number, samples in enumerate(take.segments)
    ]
    table = take.table._replace(origin=np.full(len(take.table.origin), str(Origin.COPY)))
    return _Take(segments, take.is_step, table)


def _takes(bundle: Bundle) -> Iterator[_Take]:
    rate = bundle.stepping.audio_format.sample_rate
    heard = decoded.read(bundle.passages, rate, bundle.decoded)
    for number, samples in heard.items():
        passage = bundle.passages[number]
        take = _of_passage(samples, bundle, number)
        yield take
        for copy in bundle.copies if passage.origin == Origin.MARKED else ():
            yield _copied(take, copy, passage, rate)
    for overlay in bundle.overlays:
        samples = _example(overlay, rate)
        if not overlay.mixtures:
            yield _as_it_came(samples, overlay, bundle)
        start, end = mixtures.sound_range(samples, rate)
        rng = np.random.default_rng([bundle.seed, int(overlay.example.identity, 16), min(bundle.passages)])
        for _ in range(overlay.mixtures):
            yield _mixture(samples[start:end], overlay, heard, bundle, rng)
    if bundle.has_dead_air:
        length = max(DEAD_AIR_SECONDS * rate, bundle.stepping.audio_format.segment_samples)
        for samples in mixtures.dead_air(length, rate, np.random.default_rng(bundle.seed)):
            yield _take(samples, bundle, Origin.NOISE, NO_PASSAGE, ALWAYS_TRAINS)


def make(bundle: Bundle) -> None:
    if is_whole(bundle.folder):
        return
    audio_format, _, steps = bundle.stepping
    extract = bank.on_arrays(bundle.features, audio_format)
    tables, counted, batches = [], [], []

    def segments() -> Iterator[np.ndarray]:
        for take in _takes(bundle):
            tables.append(take.table)
            counted.append(take.is_step)
            yield from take.segments

    waiting = segments()
    while batch := list(itertools.islice(waiting, max(BATCH_SAMPLES // audio_format.segment_samples, 1))):
        batches.append(extract(np.stack(batch)))
    is_step = np.concatenate(counted)
    with sealed(bundle.folder) as folder:
        StepTable.joined(tables).save(folder)
        for number, parts in enumerate(zip(*batches)):
            by_segment = np.concatenate(parts)
            by_step = by_segment.reshape(len(by_segment) * steps, -1, by_segment.shape[2])
            np.save(takes.features_file(folder, number), by_step[is_step])
