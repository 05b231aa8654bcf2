"""An export's signatures, answered by a Model of any kind. They are as strict as the export's own."""

import io
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tfasc import audio
from tfasc.audio import pcm
from tfasc.audio.pipes import Pipe
from tfasc.errors import UserError, refuse
from tfasc.inference.inputs import INFO_INPUTS, Arrays
from tfasc.inference.model import Model
from tfasc.inference.predictions import Decider


class Tensor(NamedTuple):
    dtype: np.dtype
    shape: tuple[int, ...]  # -1 is any size.


class Signature(NamedTuple):
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]
    run: Callable[[Arrays, float], Arrays]  # The inputs, and the most seconds of audio that they may hold.


def _described(example: Arrays, free_axes: int = 1) -> dict[str, Tensor]:
    return {
        name: Tensor(values.dtype, (*[-1] * min(free_axes, values.ndim), *values.shape[free_axes:]))
        for name, values in example.items()
    }


def _wav_samples(content: bytes) -> tuple[int, np.ndarray]:
    """The sample rate, and [samples, channels]."""
    header = pcm.wav_header(Pipe(io.BytesIO(content).read))
    if header and header.pcm.encoding == "s16le":
        data = content[header.header_bytes : header.header_bytes + header.data_bytes]
        if len(data) == header.data_bytes:
            whole_bytes = len(data) - len(data) % header.pcm.frame_bytes
            return header.pcm.sample_rate, header.pcm.samples(data[:whole_bytes])
    raise UserError("wav_bytes must be whole 16-bit PCM WAV files. POST /predict takes any audio.")


class Signatures:
    """Making them runs the model once, which warms it up and shows what it gives."""

    def __init__(self, model: Model) -> None:
        self._model = model
        sound = np.random.default_rng(0).uniform(-0.1, 0.1, model.segment_samples).astype(np.float32)
        waveform_inputs = _described(model.inputs([sound]), free_axes=2)
        answers = _described(self._answers([sound]))
        self.by_name = {
            "serving_default": Signature(waveform_inputs, answers, self._from_waveform),
            "info": Signature(_described(INFO_INPUTS), _described(model.info), self._info),
        }
        if not model.inputs.given:
            self.by_name["wav"] = Signature({"wav_bytes": Tensor(np.dtype(object), (-1,))}, answers, self._from_wav)
        if model.embeds:
            embeddings = _described(model.scores([sound], model.sample_rate, "embed"))
            self.by_name["embed"] = Signature(waveform_inputs, embeddings, self._embed)

    def _check(self, rates: Sequence[int], lengths: list[int], max_seconds: float) -> None:
        rate = self._model.sample_rate
        refuse(f"This model needs audio at {rate} Hz. Resample it from {given}." for given in rates if given != rate)
        if 0 in lengths:
            raise UserError("The audio is empty.")
        if np.maximum(lengths, self._model.segment_samples).sum() > max_seconds * rate:
            raise audio.OverLimit(
                f"The rows last over {max_seconds:g} s, which is the limit. A short row counts as a segment."
            )

    def _waveforms(self, inputs: Arrays, max_seconds: float) -> list[np.ndarray]:
        """Features that a client computed are not used, since a Model computes the same from the waveform."""
        waveforms = list(inputs["waveform"])
        self._check(inputs["sample_rate"].tolist(), [len(waveform) for waveform in waveforms], max_seconds)
        return waveforms

    def _answers(self, sounds: Sequence[np.ndarray]) -> Arrays:
        model = self._model
        scores = model.scores(sounds, model.sample_rate, "serving_default")
        outputs = Decider(model.classes, model.decisions).outputs(scores)
        if "format" not in model.info:  # Format 1 lacks it.
            del outputs["known"]
        return outputs

    def _from_waveform(self, inputs: Arrays, max_seconds: float) -> Arrays:
        return self._answers(self._waveforms(inputs, max_seconds))

    def _embed(self, inputs: Arrays, max_seconds: float) -> Arrays:
        return self._model.scores(self._waveforms(inputs, max_seconds), self._model.sample_rate, "embed")

    def _from_wav(self, inputs: Arrays, max_seconds: float) -> Arrays:
        rates, waveforms = zip(*map(_wav_samples, inputs["wav_bytes"]))
        self._check(rates, [len(waveform) for waveform in waveforms], max_seconds)
        return self._answers(waveforms)

    def _info(self, inputs: Arrays, max_seconds: float) -> Arrays:
        rows = len(inputs["ignored"])
        return {name: np.repeat(values, rows, axis=0) for name, values in self._model.info.items()}
