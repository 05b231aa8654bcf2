"""A deployed system from segments to their answers. Every shape but the batch is static, and it holds no strings."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from tfasc.audio import white_noise
from tfasc.config.features import Features
from tfasc.exporting.blueprint import Blueprint
from tfasc.features import fourier, framing
from tfasc.features.bank import Bank
from tfasc.models import fusion, members
from tfasc.scoring import posteriors, unknown
from tfasc.scoring.decisions import Decisions, smoothing_weights

Tensors = dict[str, tf.Tensor]
SILENT_RANGE = 1e-12  # From a segment's lowest sample to its highest.


def _is_silent(segments: tf.Tensor) -> tf.Tensor:
    return tf.reduce_max(segments, axis=1) - tf.reduce_min(segments, axis=1) < SILENT_RANGE


def _is_white_noise(segments: tf.Tensor, grid: white_noise.Grid) -> tf.Tensor:
    size = grid.frame_samples
    frames = tf.reshape(framing.part(segments, 1, 0, grid.samples), [-1, size])
    centred = frames - tf.reduce_mean(frames, axis=1, keepdims=True)  # An offset's rounding would bury faint noise.
    power = fourier.power(centred, np.ones(size, np.float32), size, size // 2 + 1)
    return white_noise.is_white(framing.part(power, 1, 1, size // 2), grid, tf.reshape, tf.reduce_mean, tf.reduce_max)


def _dead_input_tests(blueprint: Blueprint) -> list[Callable[[tf.Tensor], tf.Tensor]]:
    """Each says which segments of a batch are unknown, however near they lie to a class."""
    tests: list[Callable[[tf.Tensor], tf.Tensor]] = [_is_silent] if blueprint.silence_is_unknown else []
    grid = white_noise.Grid.of(blueprint.audio_format.segment_samples, blueprint.audio_format.sample_rate)
    if blueprint.white_noise_is_unknown and grid.moments:
        tests.append(partial(_is_white_noise, grid=grid))
    return tests


def strongest(by_step: tf.Tensor, rule: Decisions) -> tf.Tensor:
    """[batch, steps, classes] -> each class's highest value after `decisions.smoothed`."""
    assert rule.reach_seconds and rule.hop_seconds
    weights = smoothing_weights(rule.reach_seconds, rule.hop_seconds).astype(np.float32)
    steps = framing.size_of(by_step, 1)
    offsets = np.arange(len(weights), dtype=np.int32) - len(weights) // 2
    neighbours = tf.clip_by_value(tf.range(steps)[:, None] + offsets, 0, steps - 1)
    smoothed = tf.reduce_sum(tf.gather(by_step, neighbours, axis=1) * weights, axis=2)
    return tf.reduce_max(smoothed, axis=1)


class Core:
    def __init__(self, blueprint: Blueprint) -> None:
        wanted = [part.features for part in blueprint.parts]
        self.bank = Bank(wanted, blueprint.audio_format, xla=False, correction=blueprint.correction)
        self.members = [members.load(part.folder) for part in blueprint.parts]
        self.unknown = blueprint.unknown
        self.dead_input_tests = _dead_input_tests(blueprint) if blueprint.unknown else []
        self.rule = blueprint.rule
        self.decisions = blueprint.decisions
        self.weights = np.ones(1, np.float32)
        if blueprint.fusion:
            self.weights = posteriors.read_array(blueprint.fusion, "weights")

    def root(self, traced: Any) -> tf.Module:
        """What holds the weights of a traced function of this core, which a saved graph must track."""
        root = tf.Module()
        root.owners = [*(member.owner for member in self.members), *self.bank.modules]
        root.captured = list(traced.variables)  # A plugin's have no other owner that we know of.
        return root

    def from_features(self, features: Sequence[tf.Tensor]) -> Tensors:
        """Each member's [batch, steps, dims] -> `probabilities`, `embedding` and, with unknown sounds, `novelty`.

        Where a segment gives several steps in time, their own probabilities are `steps`, [batch, steps, classes].
        """
        rule = self.decisions
        if not rule or rule.steps == 1:
            return self._answer(features)
        flat = self._answer([tf.reshape(values, [-1, 1, values.shape[2]]) for values in features])
        by_step = {name: tf.reshape(values, [-1, rule.steps, values.shape[1]]) for name, values in flat.items()}
        return {
            "probabilities": strongest(by_step["probabilities"], rule),
            "embedding": tf.reduce_mean(by_step["embedding"], axis=1),
            "steps": by_step["probabilities"],
        }

    def _answer(self, features: Sequence[tf.Tensor]) -> Tensors:
        scores = [member.score(values) for member, values in zip(self.members, features)]
        by_member = tf.stack([score["posteriors"] for score in scores], axis=1)
        embeddings = {settings: score["embedding"] for settings, score in zip(self.bank.wanted, scores)}
        answer = {
            "probabilities": fusion.fuse(self.rule, by_member, self.weights),
            "embedding": tf.concat(list(embeddings.values()), axis=1) / len(embeddings) ** 0.5,
        }
        if self.unknown:
            doubt = unknown.doubt(answer["probabilities"], tf.math.log, tf.reduce_sum)
            answer["novelty"] = self.unknown.novelty([score["novelty"] for score in scores], doubt)
        return answer

    def __call__(self, segments: tf.Tensor, given: Mapping[Features, tf.Tensor]) -> Tensors:
        """`segments` is [batch, segment_samples]. `given` has the features that are computed outside the graph."""
        answer = self.from_features(self.bank.in_order(self.bank.in_graph(segments), given))
        for is_dead in self.dead_input_tests:
            novelty = answer["novelty"]
            answer["novelty"] = tf.where(is_dead(segments), tf.maximum(novelty, unknown.DEAD_INPUT), novelty)
        return answer
