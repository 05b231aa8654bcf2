"""What a model says of each segment of some files, kept while the file and the model stay the same."""

import itertools
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfasc import audio
from tfasc.corpora.inspection import stamp_of
from tfasc.errors import UserError
from tfasc.files import fingerprint
from tfasc.inference.batches import batch_size
from tfasc.inference.inputs import Arrays
from tfasc.inference.model import Model
from tfasc.review import items, ranking
from tfasc.scoring.unknown import is_known

VERSION = 1  # Raise it when the same model would give other records.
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
Progress = Callable[[int, str, float], None]  # The files done, the one being read, and its seconds done.


class _Piece(NamedTuple):
    """A segment on its way to the model, or the error that ended its file."""

    file: str
    start: float = 0.0
    end: float = 0.0
    samples: np.ndarray | None = None
    error: UserError | None = None


def _pieces(file: str, model: Model) -> Iterator[_Piece]:
    """Their ranges do not overlap, or two labels would make the corpus multi-label.

    A file's last segment ends with it, and is given only what the others leave. Less than half a segment goes to the
    one before.
    """
    rate, length = model.sample_rate, model.segment_samples
    held = None
    done = 0
    try:
        for end, samples in audio.segments(audio.file_blocks(Path(file), rate), length):
            if held and 2 * (end - done) < length:
                held = held._replace(end=end / rate)
                continue
            if held:
                yield held
            held = _Piece(file, done / rate, end / rate, samples)
            done = end
    except UserError as error:
        held = _Piece(file, error=error)
    if held:
        yield held


def _scores(model: Model, segments: list[np.ndarray]) -> Arrays:
    inputs = model.inputs(segments)
    scores = model.call("embed", inputs)
    if "probabilities" not in scores:  # A stored model may give the embedding alone there.
        scores |= model.call("serving_default", inputs)
    return scores


def _records(pieces: list[_Piece], model: Model) -> np.ndarray:
    records = np.zeros(len(pieces), SEGMENT)
    if not pieces:
        return records
    scores = _scores(model, [piece.samples for piece in pieces if piece.samples is not None])
    probabilities = scores["probabilities"]
    thresholds = model.decisions.thresholds if model.decisions else None
    likeliest = items.likeliest(probabilities)
    named = likeliest.shape[1]
    records["start"] = np.round([piece.start for piece in pieces], 3)
    records["end"] = np.round([piece.end for piece in pieces], 3)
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


def _scored(files: Iterable[str], model: Model) -> Iterator[tuple[_Piece, np.ndarray | None]]:
    """Batches span files, and only one is in memory."""
    pieces = itertools.chain.from_iterable(_pieces(file, model) for file in files)
    size = batch_size(model.segment_samples)
    while batch := list(itertools.islice(pieces, size)):
        records = iter(_records([piece for piece in batch if not piece.error], model))
        for piece in batch:
            yield piece._replace(samples=None), None if piece.error else next(records)


def scan_afresh(files: Iterable[str], model: Model, on_piece: Callable[[str, float], None]) -> Iterator[Scanned]:
    for file, scored in itertools.groupby(_scored(files, model), key=lambda pair: pair[0].file):
        content = bytearray()
        error = None
        for piece, record in scored:
            error = piece.error
            content += b"" if record is None else record.tobytes()
            on_piece(file, piece.end)
        yield file, error or np.frombuffer(content, SEGMENT)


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
    files: list[str], model_name: str, open_model: Callable[[], Model], folder: Path, progress: Progress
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
