"""The SavedModel around the core: checks, segmenting, the mean over a recording, class names and WAV decoding."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from tfasc.audio import MAX_AMPLITUDE, REMAINDER_SHARE
from tfasc.audio.mixing import CANCELLED_SHARE
from tfasc.errors import UserError
from tfasc.exporting.blueprint import Blueprint, probe
from tfasc.exporting.blueprint import save as save_blueprint
from tfasc.exporting.core import Core, Tensors, strongest
from tfasc.features import bank
from tfasc.files import is_whole, library_versions, sealed, write_json
from tfasc.inference import client, stored
from tfasc.inference.inputs import INFO_INPUTS, Arrays, SegmentInputs
from tfasc.inference.predictions import ArrayLibrary, Decider
from tfasc.runtime import without_autograph
from tfasc.scoring import decisions


def _require(condition: tf.Tensor, *message: Any) -> tf.Operation:
    return tf.debugging.Assert(tf.reduce_all(condition), list(message), summarize=4)


def _segments(waveform: tf.Tensor, length: int, hop: int) -> tf.Tensor:
    """As `audio.segments`: [batch, samples] -> [batch, segments, length]."""
    samples = tf.maximum(tf.shape(waveform)[1], length)
    repeats = (length - 1) // tf.shape(waveform)[1] + 1
    filled = tf.tile(waveform, [1, repeats])[:, :samples]
    keeps_remainder = (samples - length) % hop >= -(-length // REMAINDER_SHARE)
    count = (samples - length) // hop + 1 + tf.cast(keeps_remainder, tf.int32)
    starts = tf.minimum(tf.range(count) * hop, samples - length)
    by_segment = tf.map_fn(lambda start: filled[:, start : start + length], starts, fn_output_signature=tf.float32)
    return tf.transpose(by_segment, [1, 0, 2])


def _counted_steps(by_segment: tf.Tensor, samples: tf.Tensor, length: int, hop: int) -> tf.Tensor:
    """As `timelines.step_places`: [batch, segments, steps, classes] -> [batch, the steps that count, classes]."""
    _, _, steps, classes = by_segment.shape
    step = hop // steps
    before_last = steps * (tf.shape(by_segment)[1] - 1)
    new_samples = tf.minimum(samples - length - (before_last - steps) * step, hop)
    new_steps = tf.maximum((2 * new_samples + step) // (2 * step), 1)
    of_long = tf.concat([tf.range(before_last), before_last + tf.range(steps - new_steps, steps)], axis=0)
    of_short = tf.range(tf.minimum((samples + step - 1) // step, steps))
    counted = tf.cond(samples < length, lambda: of_short, lambda: of_long)
    return tf.gather(tf.reshape(by_segment, [tf.shape(by_segment)[0], -1, classes]), counted, axis=1)


def _mono(samples: tf.Tensor) -> tf.Tensor:
    """[samples, channels] -> their mean. As in `audio.mixing`, channels that would cancel are turned round first."""
    average = tf.reduce_mean(samples, axis=1)
    energies = tf.reduce_sum(tf.square(samples), axis=0)
    if_unrelated = tf.reduce_sum(energies) / tf.cast(tf.size(energies), tf.float32) ** 2
    cancels = tf.reduce_sum(tf.square(average)) < CANCELLED_SHARE * if_unrelated
    leader = tf.argmax(tf.cast(energies >= tf.reduce_max(energies) / 4, tf.int32))
    opposes = tf.linalg.matvec(samples, tf.gather(samples, leader, axis=1), transpose_a=True) < 0
    return tf.reduce_mean(tf.where(cancels & opposes, -samples, samples), axis=1)


def _one_channel(samples: tf.Tensor, channel: int) -> tf.Tensor:
    """[samples, channels] -> that channel, counted from 1. Mono audio is taken as it is."""
    channels = tf.shape(samples)[1]
    has_it = (channels == 1) | (channels >= channel)
    with tf.control_dependencies([_require(has_it, f"This model hears channel {channel}. Channels given:", channels)]):
        return tf.gather(samples, tf.minimum(channel, channels) - 1, axis=1)


def _joined(names: list[str], present: tf.Tensor) -> tf.Tensor:
    """[batch, classes] -> each row's names, in one string."""
    followed = tf.where(present, [name + decisions.JOINER for name in names], "")
    joined = tf.strings.reduce_join(followed, axis=1)
    lengths = tf.maximum(tf.strings.length(joined) - len(decisions.JOINER), 0)
    return tf.strings.substr(joined, tf.zeros_like(lengths), lengths)


TENSORFLOW = ArrayLibrary(tf, tf.reduce_max, tf.constant, _joined)


def _concrete(function: Callable[..., Tensors], *specs: tf.TensorSpec) -> Any:
    return tf.function(function, autograph=False).get_concrete_function(*specs)


class _Signatures:
    def __init__(self, core: Core, blueprint: Blueprint, facts: dict[str, Any]) -> None:
        self.core = core
        self.facts = facts
        self.decider = Decider(blueprint.classes, blueprint.decisions)
        self.audio_format = blueprint.audio_format
        self.decisions = blueprint.decisions
        # The features that the client computes, by the name of their input.
        self.given = {f"{features.kind}_{number}": features for number, features in enumerate(core.bank.outside)}
        self.example = SegmentInputs(self.given, self.audio_format)([probe(self.audio_format)])
        self.specs = [tf.TensorSpec([None, None], name="waveform"), tf.TensorSpec([None], tf.int32, "sample_rate")]
        self.specs += [tf.TensorSpec([None, None, *self.example[name].shape[2:]], name=name) for name in self.given]
        self.scores = tf.function(self._scores, input_signature=self.specs, autograph=False)

    def _scores(self, waveform: tf.Tensor, sample_rate: tf.Tensor, *given: tf.Tensor) -> Tensors:
        """Each of the core's outputs, as its mean over a waveform's segments. An event's probability is its peak."""
        rate, length = self.audio_format.sample_rate, self.audio_format.segment_samples
        checks = [
            _require(sample_rate == rate, f"This model needs audio at {rate} Hz. Resample it from", sample_rate),
            _require(tf.shape(waveform)[1] > 0, "The audio is empty."),
            _require(tf.abs(waveform) <= MAX_AMPLITUDE, "The audio holds samples that are NaN, infinite or huge."),
        ]
        rule = self.decisions
        hop = (rule and rule.segment_hop(rate)) or length
        with tf.control_dependencies(checks):
            segments = _segments(tf.identity(waveform), length, hop)
        batch, count = tf.shape(segments)[0], tf.shape(segments)[1]
        outside = {}
        for (name, features), values in zip(self.given.items(), given):
            with tf.control_dependencies([_require(tf.shape(values)[1] == count, f"{name} needs segments:", count)]):
                outside[features] = tf.reshape(values, [-1, *values.shape[2:]])
        flat = self.core(tf.reshape(segments, [-1, length]), outside)
        by_segment = {name: tf.reshape(values, [batch, count, *values.shape[1:]]) for name, values in flat.items()}
        scores = {name: tf.reduce_mean(values, axis=1) for name, values in by_segment.items()}
        if rule and rule.hop_seconds:
            by_step = by_segment["probabilities"]
            if rule.steps > 1:
                by_step = scores["steps"] = _counted_steps(by_segment["steps"], tf.shape(waveform)[1], length, hop)
            scores["probabilities"] = strongest(by_step, rule)
        return scores

    def _embed(self, *inputs: tf.Tensor) -> Tensors:
        return {name: values for name, values in self.scores(*inputs).items() if name != "steps"}

    def _steps(self, *inputs: tf.Tensor) -> Tensors:
        return self.scores(*inputs)

    def _from_waveform(self, *inputs: tf.Tensor) -> Tensors:
        return self.decider.outputs(self.scores(*inputs), TENSORFLOW)

    def _from_wav(self, wav_bytes: tf.Tensor) -> Tensors:
        names = self.scores.get_concrete_function().structured_outputs
        types = {name: tf.float32 for name in names if name != "steps"}

        def score_file(content: tf.Tensor) -> Tensors:
            samples, rate = tf.audio.decode_wav(content)
            channel = self.facts["channel"]
            waveform = _one_channel(samples, channel) if channel else _mono(samples)
            scores = self.scores(waveform[None], rate[None])
            return {name: scores[name][0] for name in types}

        return self.decider.outputs(tf.map_fn(score_file, wav_bytes, fn_output_signature=types), TENSORFLOW)

    def _info(self, ignored: tf.Tensor) -> Tensors:
        """REST's row format needs the batch axis first on every output."""
        row = stored.info(self.facts, self.given)
        return {name: tf.repeat(tf.constant([value]), tf.shape(ignored)[0], axis=0) for name, value in row.items()}

    def traced(self) -> dict[str, Any]:
        signatures = {
            "serving_default": _concrete(self._from_waveform, *self.specs),
            "embed": _concrete(self._embed, *self.specs),
            "info": _concrete(self._info, tf.TensorSpec([None], tf.int32, "ignored")),
        }
        if self.decisions and self.decisions.steps > 1:
            signatures["steps"] = _concrete(self._steps, *self.specs)
        if not self.given:
            signatures["wav"] = _concrete(self._from_wav, tf.TensorSpec([None], tf.string, "wav_bytes"))
        return signatures


def _check_ops(folder: Path) -> None:
    graph = SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs[0].graph_def
    nodes = [node for function in graph.library.function for node in function.node_def]
    lacking = {node.op for node in nodes if "PyFunc" in node.op or node.op.startswith(("IO>", "CudnnRNN"))}
    lacking |= {"jit_compile" for node in nodes if "_XlaMustCompile" in node.attr and node.attr["_XlaMustCompile"].b}
    if lacking:
        raise UserError(
            f"A plugin or savedmodel uses {', '.join(sorted(lacking))}, which TF Serving lacks. Use plain ops."
        )


def _write_warm_up(path: Path, inputs_by_signature: dict[str, Arrays]) -> None:
    with tf.io.TFRecordWriter(str(path)) as writer:
        for signature, inputs in inputs_by_signature.items():
            log = PredictionLog()
            log.predict_log.request.ParseFromString(client.request("tfasc", signature, inputs))
            writer.write(log.SerializeToString())


def _answer_in_training(core: Core, blueprint: Blueprint) -> np.ndarray:
    """The probe's probabilities by the path that training took, so that an export can be checked against them."""
    extract = bank.on_arrays(core.bank.wanted, blueprint.audio_format)
    corrected = core.bank.correct(tf.constant(probe(blueprint.audio_format)[None]))
    features = extract(corrected.numpy())
    return core.from_features([tf.constant(values) for values in features])["probabilities"].numpy()[0]


def build(blueprint: Blueprint) -> None:
    if is_whole(blueprint.folder):
        return
    core = Core(blueprint)
    facts = {
        "format": stored.FORMAT,
        "classes": blueprint.classes,
        **blueprint.audio_format._asdict(),
        "decisions": blueprint.decisions and blueprint.decisions._asdict(),
        "task": blueprint.task,
        "channel": blueprint.channel,
        "is_for_clips": blueprint.is_for_clips,
        "adapted": blueprint.correction is not None,
        "libraries": library_versions(),
        "probe": _answer_in_training(core, blueprint).tolist(),
    }
    signatures = _Signatures(core, blueprint, facts)
    traced = signatures.traced()
    root = core.root(traced["serving_default"])
    with sealed(blueprint.folder) as folder:
        without_autograph(tf.saved_model.save)(root, str(folder), traced)
        _check_ops(folder)
        write_json(folder / stored.FACTS, facts)
        blueprint.trained_on.save(folder)
        save_blueprint(blueprint, folder)
        _write_warm_up(folder / stored.WARM_UP, {"serving_default": signatures.example, "info": INFO_INPUTS})
