"""The whole deployed system as one SavedModel, from waveform to label."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from tfasc.audio import MAX_AMPLITUDE, REMAINDER_SHARE
from tfasc.config.features import Framed
from tfasc.errors import UserError
from tfasc.experiment.fits import POSTERIORS
from tfasc.exporting import blueprint as files
from tfasc.exporting.blueprint import Blueprint
from tfasc.features import compare, views
from tfasc.features.extraction import segment_features
from tfasc.files import atomic, library_versions, write_json
from tfasc.inference.client import predict_request
from tfasc.inference.model import segment_inputs
from tfasc.models import fusion, members

Tensors = dict[str, tf.Tensor]


def _require(condition: tf.Tensor, *message: Any) -> tf.Operation:
    return tf.debugging.Assert(tf.reduce_all(condition), list(message), summarize=4)


def _segment_starts(samples: tf.Tensor, length: int) -> tf.Tensor:
    """As `audio.segments`, for a waveform that fills at least one."""
    count = samples // length + tf.cast(samples % length >= -(-length // REMAINDER_SHARE), tf.int32)
    return tf.minimum(tf.range(count) * length, samples - length)


class _System:
    def __init__(self, plan: Blueprint) -> None:
        self.plan, self.members = plan, [members.load(folder) for _, folder in plan.members]
        self.weights = np.load(plan.fusion / POSTERIORS)["weights"] if plan.fusion else np.ones(1, np.float32)
        self.features = [features for features, _ in plan.members]
        # The features that the client computes, each with the name of its input.
        outside = dict.fromkeys(features for features in self.features if not isinstance(features, Framed))
        self.given = {features: f"compare_{number}" for number, features in enumerate(outside)}
        self.client_features = {name: features.plain() for features, name in self.given.items()}

    def fuse(self, features: list[tf.Tensor]) -> tf.Tensor:
        posteriors = [member.score(values)["posteriors"] for member, values in zip(self.members, features)]
        return fusion.fuse(self.plan.rule, tf.stack(posteriors, axis=1), self.weights)

    def probabilities(self, waveform: tf.Tensor, sample_rate: tf.Tensor, *given: tf.Tensor) -> tf.Tensor:
        rate, length = self.plan.audio
        batch, samples = tf.shape(waveform)[0], tf.shape(waveform)[1]
        checks = [
            _require(sample_rate == rate, f"This model needs audio at {rate} Hz. Resample it from", sample_rate),
            _require(samples > 0, "The audio is empty."),
            _require(tf.abs(waveform) <= MAX_AMPLITUDE, "The audio holds samples that are NaN, infinite or huge."),
        ]
        with tf.control_dependencies(checks):
            repeats = (length - 1) // tf.identity(samples) + 1
        waveform = tf.tile(waveform, [1, repeats])
        starts = _segment_starts(tf.maximum(samples, length), length)
        count = tf.size(starts)
        inside = [features for features in self.features if isinstance(features, Framed)]
        compute = views.graph(inside, rate, xla=False)

        def one(index: tf.Tensor) -> list[tf.Tensor]:
            start = starts[index % count]
            return compute(tf.ensure_shape(waveform[index // count, start : start + length], [length]))

        ours = iter(inside and tf.map_fn(one, tf.range(batch * count), fn_output_signature=[tf.float32] * len(inside)))
        theirs = {}
        for (features, name), values in zip(self.given.items(), given):
            with tf.control_dependencies([_require(tf.shape(values)[1] == count, f"{name} needs segments:", count)]):
                theirs[features] = tf.reshape(values, [-1, *values.shape[2:]])
        fused = self.fuse([next(ours) if isinstance(f, Framed) else theirs[f] for f in self.features])
        return tf.reduce_mean(tf.reshape(fused, [batch, count, len(self.plan.classes)]), axis=1)

    def endpoints(self) -> dict[str, tuple[Callable[..., Tensors], list[tf.TensorSpec]]]:
        rate, length = self.plan.audio
        specs = [tf.TensorSpec([None, None], name="waveform"), tf.TensorSpec([None], tf.int32, "sample_rate")]
        for features, name in self.given.items():
            specs.append(tf.TensorSpec([None, None, compare.steps(features, length, rate), compare.DIMS], name=name))
        probabilities = tf.function(self.probabilities, input_signature=specs, autograph=False)

        def rows(value: Any, like: tf.Tensor) -> tf.Tensor:
            """REST's row format needs the batch axis first on every output."""
            return tf.repeat(tf.constant([value]), tf.shape(like)[0], axis=0)

        def answer(p: tf.Tensor) -> Tensors:
            label = tf.gather(self.plan.classes, tf.argmax(p, axis=1))
            return {"label": label, "probabilities": p, "classes": rows(self.plan.classes, p)}

        def decoded(content: tf.Tensor) -> tf.Tensor:
            samples, own_rate = tf.audio.decode_wav(content)
            return probabilities(tf.reduce_mean(samples, axis=1)[None], own_rate[None])[0]

        def info(ignored: tf.Tensor) -> Tensors:
            facts = {
                "classes": self.plan.classes,
                "client_features": json.dumps(self.client_features),
                **self.plan.audio._asdict(),
            }
            return {name: rows(value, ignored) for name, value in facts.items()}

        found: dict[str, tuple[Callable[..., Tensors], list[tf.TensorSpec]]] = {
            "serving_default": (lambda *inputs: answer(probabilities(*inputs)), specs),
            "info": (info, [tf.TensorSpec([None], tf.int32, "ignored")]),
        }
        if not self.given:
            found["wav"] = (
                lambda wav_bytes: answer(tf.map_fn(decoded, wav_bytes, fn_output_signature=tf.float32)),
                [tf.TensorSpec([None], tf.string, "wav_bytes")],
            )
        return found


def _check_ops(folder: Path) -> None:
    graph = SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs[0].graph_def
    nodes = [node for function in graph.library.function for node in function.node_def]
    lacking = {node.op for node in nodes if "PyFunc" in node.op or node.op.startswith(("IO>", "CudnnRNN"))}
    lacking |= {"jit_compile" for node in nodes if "_XlaMustCompile" in node.attr and node.attr["_XlaMustCompile"].b}
    if lacking:
        raise UserError(
            f"A plugin uses {', '.join(sorted(lacking))}, which TF Serving lacks. Use plain TensorFlow ops."
        )


def build(plan: Blueprint) -> None:
    if plan.folder.exists():
        return
    system, root = _System(plan), tf.Module()
    root.members = [member.owner for member in system.members]
    signatures = {
        name: tf.function(function, autograph=False).get_concrete_function(*specs)
        for name, (function, specs) in system.endpoints().items()
    }
    probe = files.probe(plan.audio)
    # By the path that training took, so that the exporter can check the graph against it.
    expected = system.fuse([tf.constant(v[None]) for v in segment_features(system.features, plan.audio)(probe)])
    with atomic(plan.folder) as folder:
        tf.saved_model.save(root, str(folder), signatures)
        _check_ops(folder)
        facts = {
            "format": files.FORMAT,
            "classes": plan.classes,
            **plan.audio._asdict(),
            "libraries": library_versions(),
        }
        write_json(folder / files.FACTS, {**facts, "probe": expected[0].numpy().tolist()})
        plan.trained_on.save(folder)
        with tf.io.TFRecordWriter(str(folder / files.WARM_UP)) as writer:
            inputs = segment_inputs([probe], plan.audio.sample_rate, system.client_features)
            for signature, values in (("serving_default", inputs), ("info", {"ignored": np.zeros(1, np.int32)})):
                log = PredictionLog()
                log.predict_log.request.CopyFrom(predict_request("tfasc", signature, values))
                writer.write(log.SerializeToString())
