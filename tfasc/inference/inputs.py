"""What a deployed model's signatures take."""

from collections.abc import Callable, Mapping

import numpy as np

from tfasc.config.features import AudioFormat, Features
from tfasc.features import extractors

Arrays = dict[str, np.ndarray]
Call = Callable[[str, Arrays], Arrays]  # A signature's name and inputs -> its outputs.
INFO_INPUTS = {"ignored": np.zeros(1, np.int32)}


class SegmentInputs:
    """Turns segments into the inputs of `serving_default`. `given` names the features that the graph cannot compute."""

    def __init__(self, given: Mapping[str, Features], audio_format: AudioFormat) -> None:
        for settings in given.values():
            extractors.of(settings).require(settings)
        self.given = given
        self.rate = audio_format.sample_rate
        self.compute = extractors.outside_the_graph(given.values(), audio_format)

    def __call__(self, segments: list[np.ndarray]) -> Arrays:
        waveforms = np.stack(segments)
        inputs = {"waveform": waveforms, "sample_rate": np.full(len(segments), self.rate, np.int32)}
        features = self.compute(waveforms)
        for name, settings in self.given.items():
            inputs[name] = features[settings][:, None]  # Each waveform is one segment.
        return inputs
