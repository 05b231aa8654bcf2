"""What stock runtimes read in a .tflite file: TFLite Model Metadata, and the oldest runtime that can run it.

MediaPipe's AudioClassifier takes every output for a list of scored labels, and its samples show the first. The
metadata is a FlatBuffer, whose fields are numbered as in its makers' metadata_schema.fbs. Their library for writing
it would bring all of MediaPipe with it.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import flatbuffers

from tfasc.corpora.readers.labelling import BACKGROUND
from tfasc.errors import printable
from tfasc.exporting.blueprint import Blueprint
from tfasc.exporting.lite_graph import LiteGraph
from tfasc.files import encoded
from tfasc.scoring.unknown import UNKNOWN

VERDICT = "verdict"  # The converter numbers the outputs' tensors in the order of their names, and this one is last.
OUTPUTS = (VERDICT, "probabilities", "novelty", "steps", "embedding")  # In their order in the file.
OLDEST_RUNTIME = (2, 14, 0)  # The first that multiplies floats by 4-bit integers, and the oldest that is tested.
RUNTIME_ENTRY, RUNTIME_BYTES = "min_runtime_version", 16
PARSER_VERSION = "1.3.0"  # The first that knows of audio.
AXIS_LABELS, FEATURE_PROPERTIES, AUDIO_PROPERTIES, SCORE_THRESHOLDING = 2, 1, 4, 3  # The schema's codes.
ABOVE_ZERO, ABOVE_ANY = 1e-30, 1e30


class Byte(int):
    """A field of one byte. Other integers have four."""


Field = int | float | str | Mapping[int, "Field"] | list["Field"]  # A table is its fields, by their numbers.


class Head(NamedTuple):
    """An output, as MediaPipe's users see it."""

    description: str
    labels_file: str
    labels: list[str]  # Every output needs them, or MediaPipe refuses a user's list of wanted labels.
    least_score: float | None = None  # Lower ones are left out, unless the user sets a threshold.


def _written(builder: flatbuffers.Builder, value: Field) -> int:
    """The offset of a string, a list or a table."""
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, list):
        items = [_written(builder, item) for item in value]
        builder.StartVector(4, len(items), 4)
        for offset in reversed(items):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()
    assert isinstance(value, Mapping)
    offsets = {slot: _written(builder, field) for slot, field in value.items() if not isinstance(field, int | float)}
    scalars = {Byte: builder.PrependUint8Slot, int: builder.PrependUint32Slot, float: builder.PrependFloat32Slot}
    builder.StartObject(max(value, default=-1) + 1)
    for slot, field in value.items():
        if slot in offsets:
            builder.PrependUOffsetTRelativeSlot(slot, offsets[slot], 0)
        else:
            scalars[type(field)](slot, field, 0)
    return builder.EndObject()


def _head(name: str, size: int, blueprint: Blueprint) -> Head:
    classes = blueprint.classes
    verdicts = [*classes, BACKGROUND if blueprint.decisions else UNKNOWN]
    return {
        VERDICT: Head("What the model answers, after its thresholds.", "verdict.txt", verdicts, ABOVE_ZERO),
        "probabilities": Head("Of each class, before any threshold.", "labels.txt", classes),
        "novelty": Head("Over 0 for a sound unlike the training audio.", "novelty.txt", ["novelty"]),
        "steps": Head("Each class's probability at each step in time.", "steps.txt", classes * (size // len(classes))),
        "embedding": Head("The model's features, which are not scores.", "embedding.txt", ["-"] * size, ABOVE_ANY),
    }[name]


def _input_table(sample_rate: int) -> Field:
    """A TensorMetadata: its name, description and content."""
    audio: Field = {0: int(sample_rate), 1: 1}  # The rate and the channels.
    return {0: "waveform", 1: "One segment, from -1 to 1.", 3: {0: Byte(AUDIO_PROPERTIES), 1: audio}}


def _output_table(name: str, head: Head) -> Field:
    """A TensorMetadata: its name, description, content, process units and associated files."""
    thresholds: list[Field] = [{0: Byte(SCORE_THRESHOLDING), 1: {0: head.least_score}}] if head.least_score else []
    labels: Field = {0: head.labels_file, 2: Byte(AXIS_LABELS)}
    return {0: name, 1: head.description, 3: {0: Byte(FEATURE_PROPERTIES), 1: {}}, 4: thresholds, 6: [labels]}


def _model_metadata(heads: dict[str, Head], sample_rate: int) -> bytes:
    """A ModelMetadata: its name, description, subgraphs and parser's version. A subgraph has inputs and outputs."""
    subgraph: Field = {2: [_input_table(sample_rate)], 3: [_output_table(name, head) for name, head in heads.items()]}
    description = "An audio classifier. MODEL_CARD.md, in this file's zip archive, has its accuracy and its licences."
    builder = flatbuffers.Builder()
    builder.Finish(_written(builder, {0: "tfasc", 1: description, 3: [subgraph], 7: PARSER_VERSION}), b"M001")
    return bytes(builder.Output())


def _state_oldest_runtime(graph: LiteGraph) -> None:
    """The converter's own figure is from before the weights were narrowed. A plugin's ops may have raised it."""
    converters = tuple(map(int, graph.entry(RUNTIME_ENTRY).rstrip(b"\0").split(b".")))
    version = ".".join(map(str, max(converters, OLDEST_RUNTIME)))
    graph.set_entry(RUNTIME_ENTRY, version.encode().ljust(RUNTIME_BYTES, b"\0"))


def describe(graph: LiteGraph, blueprint: Blueprint) -> dict[str, bytes]:
    """Put the verdict first and add the metadata. It gives the files of labels, which must follow the model."""
    (signature,) = graph.model.signatureDefs
    tensors = {output.name.decode(): output.tensorIndex for output in signature.outputs}
    names = sorted(tensors, key=OUTPUTS.index)
    graph.main.outputs = [tensors[name] for name in names]
    heads = {name: _head(name, math.prod(graph.tensors[tensors[name]].shape), blueprint) for name in names}
    graph.set_entry("TFLITE_METADATA", _model_metadata(heads, blueprint.audio_format.sample_rate))
    _state_oldest_runtime(graph)
    return {
        head.labels_file: encoded("".join(f"{printable(label)}\n" for label in head.labels)) for head in heads.values()
    }
