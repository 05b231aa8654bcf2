"""The LiteRT file around the core: one segment in, and built-in ops alone."""

import re
import zipfile
import zlib
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.lite.python.convert import ConverterError

from tfasc.config.features import Yamnet
from tfasc.errors import UserError
from tfasc.exporting import card, convolutions, metadata, narrowing
from tfasc.exporting.blueprint import Blueprint, probe
from tfasc.exporting.core import Core, Tensors
from tfasc.exporting.lite_graph import LiteGraph
from tfasc.exporting.saved_model import TENSORFLOW
from tfasc.features import lite
from tfasc.files import atomic, encoded, json_text
from tfasc.inference import lite as reading
from tfasc.inference.inputs import Arrays
from tfasc.inference.predictions import Decider
from tfasc.runtime import quiet, without_autograph

TOLERANCE = 2e-3
# After narrowing. A probability is compared by its logarithm, since those of a confident answer hide any error.
LOG_TOLERANCE, LEAST_PROBABILITY, NOVELTY_TOLERANCE = 1.0, 1e-6, 0.2
TRAINED_ON_SHARE, TRAINED_ON_BYTES = 0.1, 90_000  # The marks of the training audio may take the larger of these.
CARRIED = (
    "classes",
    "sample_rate",
    "segment_samples",
    "levelled",
    "decisions",
    "task",
    "channel",
    "libraries",
    "is_for_clips",
)


def _verdict(scores: Tensors, blueprint: Blueprint) -> tf.Tensor:
    """[1, classes + 1]: each class's probability, or 0 where the model's rule rejects it. Then 1 if it rejects all."""
    decided = Decider(blueprint.classes, blueprint.decisions).outputs(scores, TENSORFLOW)
    accepted = tf.cast(decided["present"] if blueprint.decisions else decided["known"][:, None], tf.float32)
    rejects_all = 1 - tf.reduce_max(accepted, axis=1, keepdims=True)
    return tf.concat([scores["probabilities"] * accepted, rejects_all], axis=1)


def converted(blueprint: Blueprint) -> bytes:
    """In float32."""
    waveform = tf.TensorSpec([1, blueprint.audio_format.segment_samples], name="waveform")
    with lite.tracing():
        core = Core(blueprint)

        def answer(waveform: tf.Tensor) -> Tensors:
            scores = core(waveform, given={})
            return {**scores, metadata.VERDICT: _verdict(scores, blueprint)}

        traced = tf.function(answer, autograph=False).get_concrete_function(waveform)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([traced], core.root(traced))
    try:
        with quiet():
            return without_autograph(converter.convert)()
    except ConverterError as error:
        ops = ", ".join(sorted(set(re.findall(r"'tf\.(\w+)' op", str(error))))) or "an op"
        raise UserError(
            f"The model uses {ops}, which LiteRT lacks, perhaps in a plugin. Export to a folder instead."
        ) from None


def in_few_bits(content: bytes) -> LiteGraph:
    graph = LiteGraph(content)
    narrowing.narrow(graph)
    convolutions.in_integers(graph)
    return graph


def _licences(blueprint: Blueprint) -> dict[str, bytes]:
    if not any(isinstance(part.features, Yamnet) for part in blueprint.parts):
        return {}
    texts = resources.files("tfasc.exporting") / "yamnet"
    return {f"yamnet/{name}": (texts / name).read_bytes() for name in ("LICENSE.txt", "NOTICE.txt")}


def _archived(model: bytes, blueprint: Blueprint, facts: dict[str, Any], card_text: str) -> dict[str, bytes]:
    """The files that follow the model, by name."""
    carried = {name: facts[name] for name in CARRIED if name in facts}
    carried |= {"format": reading.FORMAT, "model_bytes": len(model), "model_crc32": zlib.crc32(model)}
    files = {
        reading.FACTS: encoded(json_text(carried)),
        card.FILE: encoded(card_text),
        **_licences(blueprint),
    }
    trained_on = blueprint.trained_on.files()
    if sum(map(len, trained_on.values())) <= max(TRAINED_ON_SHARE * len(model), TRAINED_ON_BYTES):
        files |= trained_on
    return files


def _write(path: Path, model: bytes, files: dict[str, bytes]) -> None:
    path.write_bytes(model)
    with zipfile.ZipFile(path, "a") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)  # Without the time, so that equal models are equal files.


def _agree(narrow: Arrays, exact: Arrays) -> bool:
    ratios = (narrow["probabilities"] + LEAST_PROBABILITY) / (exact["probabilities"] + LEAST_PROBABILITY)
    novelty_error = np.abs(narrow.get("novelty", 0) - exact.get("novelty", 0)).max()
    return bool(np.abs(np.log(ratios)).max() <= LOG_TOLERANCE and novelty_error <= NOVELTY_TOLERANCE)


def write(blueprint: Blueprint, facts: dict[str, Any], card_text: str, destination: Path) -> None:
    """The file appears only if it answers as the run's SavedModel did in training, which `facts` records."""
    inputs = {"waveform": probe(blueprint.audio_format)[None]}
    exact = converted(blueprint)
    expected = reading.runner(exact)(**inputs)
    if not np.allclose(expected["probabilities"][0], facts["probe"], rtol=0, atol=TOLERANCE):
        raise UserError(
            f"The members of {blueprint.folder} no longer give the answer that they gave in training. Train again."
        )
    graph = in_few_bits(exact)
    label_files = metadata.describe(graph, blueprint)
    model = graph.packed()
    with atomic(destination) as partial:
        _write(partial, model, _archived(model, blueprint, facts, card_text) | label_files)
        if not _agree(reading.open_model(partial)("serving_default", inputs), expected):
            raise UserError(f"{blueprint.folder} answers otherwise with its weights in fewer bits. Export to a folder.")
