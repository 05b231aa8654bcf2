"""Frames from any TensorFlow SavedModel that turns a waveform into embeddings, as Kaggle and TF Hub publish them."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import tensorflow as tf
from google.protobuf.message import DecodeError

from tfasc.config.features import Savedmodel
from tfasc.errors import UserError
from tfasc.features import weights
from tfasc.features.framing import each, size_of, window_starts
from tfasc.features.level import levelled
from tfasc.runtime import loadable

DEFAULT_SIGNATURE = "serving_default"
PROBE_SECONDS = 5


class _Entry(NamedTuple):
    """The function of a model that takes the waveform."""

    call: Callable[[tf.Tensor], Any]
    shape: tf.TensorShape  # [samples] or [batch, samples], where either may be unknown.


@lru_cache(4)
def _loaded(path: str, digest: str) -> Any:
    """One for all who use it, so that a deployed model holds the weights once."""
    try:
        return tf.saved_model.load(loadable(Path(path)))
    except (OSError, RuntimeError, ValueError, DecodeError, tf.errors.OpError) as error:
        raise UserError(f"{path} cannot be loaded: {str(error).strip().splitlines()[0]}") from None


def _entry(model: Any, settings: Savedmodel) -> _Entry:
    """The named signature; or else the default one; or else the model itself, called as a function."""
    name = settings.signature or DEFAULT_SIGNATURE
    if name in model.signatures:
        function = model.signatures[name]
    elif settings.signature is None and callable(model):
        function = model.__call__.concrete_functions[0]
    else:
        raise UserError(f"{settings.path} has no signature {name}. It has: {', '.join(model.signatures) or 'none'}.")
    specs = [spec for spec in tf.nest.flatten(function.structured_input_signature) if isinstance(spec, tf.TensorSpec)]
    if len(specs) != 1 or specs[0].dtype != tf.float32 or specs[0].shape.rank not in (1, 2):
        raise UserError(f"{settings.path} must take one float32 waveform, and takes {specs}. Set features.signature.")
    return _Entry(call=function if name in model.signatures else model, shape=specs[0].shape)


def _chosen(outputs: Any, settings: Savedmodel) -> tf.Tensor:
    """Outputs without names go by their place, as a signature would name them: output_0, output_1 and so on."""
    if not isinstance(outputs, Mapping):
        outputs = {f"output_{place}": output for place, output in enumerate(tf.nest.flatten(outputs))}
    if settings.output is None and len(outputs) == 1:
        return next(iter(outputs.values()))
    for name in (settings.output, f"output_{settings.output}"):
        if name in outputs:
            return outputs[name]
    choices = ", ".join(f"{name} {output.shape}" for name, output in sorted(outputs.items()))
    raise UserError(f"features.output must name one of the outputs of {settings.path}: {choices}.")


def _repeated(waveform: tf.Tensor, least: int) -> tf.Tensor:
    samples = size_of(waveform, 0)
    length = max(samples, least) if isinstance(samples, int) else tf.maximum(samples, least)
    return tf.tile(waveform, [(least - 1) // samples + 1])[:length]


class _SavedmodelFrames(tf.Module):
    """The settings differ only in their output and view, so one call of the model serves them all."""

    def __init__(self, wanted: Sequence[Savedmodel]) -> None:
        super().__init__()
        settings = wanted[0]
        self.model = _loaded(settings.path, weights.digest(Path(settings.path)))
        entry = _entry(self.model, settings)

        def embed(waveform: tf.Tensor) -> list[tf.Tensor]:
            """[samples] -> [frames, dims]. Every axis of an output but its last counts as frames."""
            outputs = entry.call(waveform if entry.shape.rank == 1 else waveform[None])
            chosen = [tf.cast(_chosen(outputs, choice), tf.float32) for choice in wanted]
            return [tf.reshape(values, [-1, size_of(values, -1)]) for values in chosen]

        self.embed = embed
        self.outputs = len(wanted)
        self.window = entry.shape[-1]  # None if it takes any length.
        self.probe_samples = PROBE_SECONDS * settings.sample_rate
        self.levels = settings.level

    def _shaped(self, waveform: tf.Tensor) -> list[tf.Tensor]:
        """`embed`, with the shapes that it gives on silence: few models declare theirs."""
        samples = waveform.shape[0]
        with tf.init_scope():
            shapes = [values.shape for values in self.embed(tf.zeros([samples or self.probe_samples]))]
        if not all(shape[0] for shape in shapes):
            raise UserError("A segment is too short for the savedmodel to give a frame. Raise segment_seconds.")
        known = [shape if samples else [-1, shape[1]] for shape in shapes]
        return [tf.reshape(values, shape) for values, shape in zip(self.embed(waveform), known)]

    def _describe(self, waveform: tf.Tensor) -> list[tf.Tensor]:
        if self.window is None:
            return self._shaped(waveform)
        filled = _repeated(waveform, self.window)
        starts = window_starts(size_of(filled, 0), self.window, self.window)
        windows = tf.gather(filled, starts[:, None] + tf.range(self.window))
        by_window = each(self._shaped, windows, outputs=self.outputs)
        return [tf.reshape(values, [-1, values.shape[-1]]) for values in by_window]

    def __call__(self, waveforms: tf.Tensor) -> list[tf.Tensor]:
        if self.levels:
            waveforms = levelled(waveforms, tf.reduce_mean)
        return each(self._describe, waveforms, outputs=self.outputs)


def build(wanted: Sequence[Savedmodel], rate: int) -> _SavedmodelFrames:
    return _SavedmodelFrames(wanted)


def names(settings: Savedmodel) -> None:
    return None
