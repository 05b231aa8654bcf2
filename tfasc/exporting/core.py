"""A deployed system from segments to their answers. Every shape but the batch is static, and it holds no strings."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfasc.config.features import Features
from tfasc.exporting.blueprint import Blueprint
from tfasc.features.bank import Bank
from tfasc.models import fusion, members
from tfasc.scoring import posteriors

Tensors = dict[str, tf.Tensor]


class Core:
    def __init__(self, blueprint: Blueprint) -> None:
        self.bank = Bank([part.features for part in blueprint.parts], blueprint.audio_format, xla=False)
        self.members = [members.load(part.folder) for part in blueprint.parts]
        self.rule = blueprint.rule
        self.weights = np.ones(1, np.float32)
        if blueprint.fusion:
            self.weights = np.load(blueprint.fusion / posteriors.FILE)["weights"]

    @property
    def owners(self) -> list[Any]:
        """What holds the weights, which a SavedModel must track."""
        return [*(member.owner for member in self.members), *self.bank.modules]

    def from_features(self, features: Sequence[tf.Tensor]) -> Tensors:
        """Each member's [batch, steps, dims] -> `probabilities` [batch, classes]."""
        by_member = [member.score(values)["posteriors"] for member, values in zip(self.members, features)]
        return {"probabilities": fusion.fuse(self.rule, tf.stack(by_member, axis=1), self.weights)}

    def __call__(self, segments: tf.Tensor, given: Mapping[Features, tf.Tensor]) -> Tensors:
        """`segments` is [batch, segment_samples]. `given` has the features that are computed outside the graph."""
        return self.from_features(self.bank.in_order(self.bank.in_graph(segments), given))
