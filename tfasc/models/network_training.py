"""Training a network, resumably, and saving it as a SavedModel from features to posteriors."""

import json
import time
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.ops import _gradient_registry

from tfasc import plugins
from tfasc.config.member import Member
from tfasc.config.models import Gru, Lstm, Network
from tfasc.data.pipeline import Batches, batches, clip_steps
from tfasc.data.training import Training
from tfasc.errors import UserError
from tfasc.files import atomic, fingerprint
from tfasc.models import networks
from tfasc.models.recurrent import is_long
from tfasc.runtime import accelerator, has_bfloat16, own_seeds, without_autograph
from tfasc.scoring.targets import Targets

CHECKPOINT_SECONDS = 5
WARM_UP_SHARE = 0.1
History = list[dict[str, float]]
Shape = tuple[int | None, int, int]  # Steps, dims and classes.


class TrainedNetwork(NamedTuple):
    model: keras.Model  # In float32. The next training may reuse it.
    history: History
    number_type: str  # Of the products in training.


class _Compiled(NamedTuple):
    model: keras.Model
    step: Callable[[tf.Tensor, tf.Tensor], tf.Tensor]
    state: list[keras.Variable]  # With these and the epoch, training resumes exactly. Dropout's seeds are among them.
    initial: list[np.ndarray]


# Tracing and compiling take seconds, so the folds of a member that one worker trains share the last network built.
_last: dict[str, _Compiled] = {}


def _optimizer(spec: Network, steps: int) -> keras.Optimizer:
    if spec.schedule == "constant":
        return keras.optimizers.Adam(spec.learning_rate)
    warm = max(int(steps * WARM_UP_SHARE), 1)
    cosine = keras.optimizers.schedules.CosineDecay
    return keras.optimizers.Adam(cosine(0.0, max(steps - warm, 1), warmup_target=spec.learning_rate, warmup_steps=warm))


def _step(
    model: keras.Model, optimizer: keras.Optimizer, form: type[Targets], trim: bool
) -> Callable[[tf.Tensor, tf.Tensor], tf.Tensor]:
    def step(clips: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        """Returns the batch's loss, hits and weight, each as a sum."""
        size = clips.shape[0]
        if trim:  # Leave out the weightless clips that fill an epoch's last batch.
            used = tf.reduce_max(tf.where(targets > 0)[:, 0]) + 1
            clips, targets = clips[:used], targets[:used]
        with tf.GradientTape() as tape:
            logits = model(clips, training=True)
            entropy = form.loss(logits, targets)
            loss = entropy / size + sum(tf.cast(penalty, tf.float32) for penalty in model.losses)
        optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
        return tf.stack([entropy, form.hits(logits, targets), tf.reduce_sum(targets)])

    return step


def _trace(function: Any, *specs: tf.TensorSpec) -> Any:
    """Without leaving custom gradients in TensorFlow's registry, where each would hold its graph for ever."""
    registered = _gradient_registry._registry
    before = set(registered)
    concrete = function.get_concrete_function(*specs)
    for name in set(registered) - before:
        if name.startswith("CustomGradient"):
            del registered[name]
    return concrete


def _with_precision_decided(spec: Network) -> Network:
    """`auto` takes bfloat16 for the GRU, on a processor that has it. The LSTM may lose accuracy by it."""
    if spec.mixed_precision != "auto":
        return spec
    is_mixed = isinstance(spec, Gru) and has_bfloat16() and not accelerator()
    return spec.model_copy(update={"mixed_precision": is_mixed})


def _is_unrolled(feed: Batches) -> bool:
    """Whether a recurrent layer trains on these clips step by step, and not in a loop."""
    return not is_long(feed.dataset.element_spec[0].shape[1]) and not accelerator()


def _compile(spec: Network, shape: Shape, steps: int, feed: Batches, form: type[Targets]) -> _Compiled:
    model = networks.build(spec, *shape, mixed=spec.mixed_precision is True)
    optimizer = _optimizer(spec, steps)
    optimizer.build(model.trainable_weights)
    # On a CPU, XLA repays its compilation only in an LSTM's long loop.
    xla = isinstance(spec, Lstm) and not _is_unrolled(feed) and not accelerator()
    trim = isinstance(spec, Gru) and not accelerator()
    step = tf.function(_step(model, optimizer, form, trim), jit_compile=xla, autograph=False)
    state = [*model.variables, *optimizer.variables]
    initial = [variable.numpy() for variable in state]
    return _Compiled(model, _trace(step, *feed.dataset.element_spec), state, initial)


def _compiled(spec: Network, seed: int, shape: Shape, feed: Batches, form: type[Targets]) -> _Compiled:
    steps = feed.per_epoch * spec.epochs if spec.schedule == "cosine" else 0
    graph = {**spec.as_dict(), "epochs": None, "plugin": plugins.digest("model", spec.kind)}
    key = fingerprint(graph, seed, shape, steps, str(feed.dataset.element_spec))
    if key not in _last:
        _last.clear()
        keras.backend.clear_session(free_memory=False)
        keras.utils.set_random_seed(seed)
        with own_seeds(seed):
            _last[key] = _compile(spec, shape, steps, feed, form)
    return _last[key]


def _resumed(checkpoint: Path | None) -> tuple[list[np.ndarray], History]:
    """The state and the history so far. A checkpoint that a power cut has damaged is worth no more than none."""
    if checkpoint is None:
        return [], []
    try:
        saved = dict(np.load(checkpoint))
    except (FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile):
        return [], []
    history = json.loads(saved.pop("history").item())
    return list(saved.values()), history


def train(
    member: Member, data: Training, checkpoint: Path | None, on_epoch: Callable[[History], None] | None
) -> TrainedNetwork:
    """Train to the last epoch, from the checkpoint if there is one."""
    assert isinstance(member.model, Network)
    spec = _with_precision_decided(member.model)
    clip_length = clip_steps(member, data.reader.steps).shape[1]
    tests_longer_clips = member.sequence is not None and not member.sequence.concatenate
    shape = (None if tests_longer_clips else clip_length, data.reader.dims, data.classes)
    saved_state, history = _resumed(checkpoint)
    feed = batches(data, member, range(len(history), spec.epochs), accelerator())
    compiled = _compiled(spec, member.seed or 0, shape, feed, type(data.targets))
    for variable, value in zip(compiled.state, saved_state or compiled.initial):
        variable.assign(value)

    iterator = iter(feed.dataset)
    saved_at = time.monotonic()
    if on_epoch:
        on_epoch(history)
    while len(history) < spec.epochs:
        by_batch = [compiled.step(*next(iterator)) for _ in range(feed.per_epoch)]
        loss, hits, weight = np.sum(by_batch, axis=0).tolist()
        if not np.isfinite(loss):
            raise UserError(f"The {spec.kind} diverged in epoch {len(history) + 1}. Lower model.learning_rate.")
        history.append({"loss": loss / weight, "accuracy": hits / weight})
        if checkpoint and time.monotonic() - saved_at > CHECKPOINT_SECONDS:
            with atomic(checkpoint) as partial:
                np.savez(partial, *(variable.numpy() for variable in compiled.state), history=json.dumps(history))
            saved_at = time.monotonic()
        if on_epoch:
            on_epoch(history)
    if not spec.mixed_precision:
        return TrainedNetwork(compiled.model, history, number_type="float32")
    in_float32 = networks.build(spec, *shape)
    in_float32.set_weights(compiled.model.get_weights())
    has_float32_steps = isinstance(spec, Lstm) and _is_unrolled(feed)
    return TrainedNetwork(in_float32, history, number_type="float32 and bfloat16" if has_float32_steps else "bfloat16")


def scorer(model: keras.Model, data: Training, clips: np.ndarray) -> Callable[[tf.Tensor], dict[str, tf.Tensor]]:
    """[batch, steps, dims] -> `clips` [batch, clips, classes], and their mean, `posteriors`."""
    scale = data.scale
    activation = data.targets.activation
    count, length = clips.shape

    def score(features: tf.Tensor) -> dict[str, tf.Tensor]:
        cut = tf.gather(scale(features), clips, axis=1)  # [batch, clips, length, dims]
        logits = model(tf.reshape(cut, [-1, length, features.shape[2]]), training=False)
        by_clip = tf.reshape(activation(logits), [-1, count, logits.shape[1]])
        return {"clips": by_clip, "posteriors": tf.reduce_mean(by_clip, axis=1)}

    features = tf.TensorSpec([None, data.reader.steps, data.reader.dims], name="features")
    return tf.function(score, input_signature=[features], autograph=False)


def save(model: keras.Model, score: Callable[[tf.Tensor], Any], folder: Path) -> None:
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("score", score)
    without_autograph(archive.write_out)(str(folder), verbose=False)
