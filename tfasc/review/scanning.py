"""What a model says of each segment of some files, kept while the file and the model stay the same."""

import itertools
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

from tfasc import audio
from tfasc.corpora.inspection import stamp_of
from tfasc.errors import UserError
from tfasc.files import fingerprint
from tfasc.inference.batches import Scorer, Segments
from tfasc.inference.inputs import Arrays, Call
from tfasc.inference.model import Model
from tfasc.review import items, ranking
from tfasc.scoring.unknown import is_known

VERSION = 2  # Raise it when the same model would give other records.
FILE = "pool.sqlite"
FILES_PER_COMMIT = 64
SEGMENT = np.dtype(
    [
        ("start", "f8"),
        ("end", "f8"),
        ("classes", "i2", items.OPINION_CLASSES),  # The likeliest, and -1 if there are fewer.
        ("probabilities", "f4", items.OPINION_CLASSES),
        ("predicted", "?", items.OPINION_CLASSES),
        ("uncertainty", "f4"),
        ("known", "?"),
        ("position", "f2", ranking.DIMS),
    ]
)
MAX_POSITION = float(np.finfo(np.float16).max)

Scanned = tuple[str, np.ndarray | UserError]  # A file, and its SEGMENTs or why it cannot be read.
OnScanning = Callable[[int, str, float], None]  # The files done, the one being read, and its seconds done.


def _segments(file: str, model: Model) -> Segments:
    """Each stands for the time since the last one's end, since overlapping ranges would make the corpus multi-label.

    Less than half a segment at the end of the file goes to the one before.
    """
    length = model.segment_samples
    segments = audio.segments(model.intake(file), length)
    held = next(segments)
    for segment in segments:
        if 2 * (segment.end - held.end) < length:
            held = held._replace(end=segment.end)
        else:
            yield held
            held = segment
    yield held


def _scores(call: Call, signature: str, inputs: Arrays) -> Arrays:
    scores = call(signature, inputs)
    if "probabilities" not in scores:  # A stored model's `embed` may give the embedding alone.
        scores |= call("serving_default", inputs)
    return scores


def _records(edges: np.ndarray, scores: Arrays, model: Model) -> np.ndarray:
    records = np.zeros(len(edges) - 1, SEGMENT)
    probabilities = scores["probabilities"]
    thresholds = model.decisions.thresholds if model.decisions else None
    likeliest = items.likeliest(probabilities)
    named = likeliest.shape[1]
    records["start"] = np.round(edges[:-1], 3)
    records["end"] = np.round(edges[1:], 3)
    records["classes"] = -1
    records["classes"][:, :named] = likeliest
    records["probabilities"][:, :named] = np.take_along_axis(probabilities, likeliest, axis=1)
    if thresholds is None:
        records["predicted"][:, 0] = True
    else:
        records["predicted"][:, :named] = np.take_along_axis(probabilities >= thresholds, likeliest, axis=1)
    records["uncertainty"] = ranking.uncertainty(probabilities, thresholds)
    records["known"] = is_known(scores["novelty"]) if "novelty" in scores else True
    records["position"] = np.clip(ranking.positions(scores["embedding"]), -MAX_POSITION, MAX_POSITION)
    return records


def scan_afresh(files: list[str], model: Model, on_progress: Callable[[str, float], None]) -> Iterator[Scanned]:
    scorer = Scorer(partial(_scores, model.call), model.inputs, model.segment_samples)
    batches = scorer.by_batch((_segments(file, model) for file in files), "embed")
    for number, of_file in itertools.groupby(batches, key=lambda scored: scored.sound):
        records = []
        error = None
        seconds = 0.0
        for scored in of_file:
            if error := scored.error:
                break
            edges = np.append(seconds, scored.ends / model.sample_rate)
            records.append(_records(edges, scored.scores, model))
            seconds = float(edges[-1])
            on_progress(files[number], seconds)
        yield files[number], error or np.concatenate(records)


def _open_cache(path: Path, key: str) -> sqlite3.Connection:
    """Without what other models said. A damaged cache is started again."""

    def connect() -> sqlite3.Connection:
        cache = sqlite3.connect(path)
        try:
            with cache:
                cache.execute("CREATE TABLE IF NOT EXISTS scans (file BLOB PRIMARY KEY, model, stamp, segments)")
                cache.execute("DELETE FROM scans WHERE model != ?", [key])
        except sqlite3.DatabaseError:
            cache.close()
            raise
        return cache

    try:
        return connect()
    except sqlite3.DatabaseError:
        path.unlink(missing_ok=True)
        return connect()


def scan(
    files: list[str], model_name: str, open_model: Callable[[], Model], folder: Path, progress: OnScanning
) -> dict[str, np.ndarray | UserError]:
    """For each file, its SEGMENTs or why it cannot be read. The model is opened only if some file is new."""
    key = fingerprint(VERSION, model_name)
    stamps = {file: stamp_of(file) for file in files}
    scanned: dict[str, np.ndarray | UserError] = {}
    try:
        with closing(_open_cache(folder / FILE, key)) as cache:
            for name, kept_stamp, content in cache.execute("SELECT file, stamp, segments FROM scans"):
                if stamps.get(os.fsdecode(name)) == kept_stamp:
                    scanned[os.fsdecode(name)] = np.frombuffer(content, SEGMENT)
            new = [file for file in files if file not in scanned]
            results = scan_afresh(new, open_model(), lambda *place: progress(len(scanned), *place)) if new else []
            for file, result in results:
                scanned[file] = result
                if not isinstance(result, UserError):
                    row = [os.fsencode(file), key, stamps[file], result.tobytes()]
                    cache.execute("INSERT OR REPLACE INTO scans VALUES (?, ?, ?, ?)", row)
                    if len(result) > 1 or len(scanned) % FILES_PER_COMMIT == 0:
                        cache.commit()
            cache.commit()
    except sqlite3.Error as error:
        raise UserError(f"{folder / FILE} cannot be used: {error}. It is only a cache, and may be deleted.") from None
    return {file: scanned[file] for file in files}
