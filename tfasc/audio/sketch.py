"""512 bits that a recording shares with its copies in any codec, rate or gain, and with nothing else.

A whole recording's spectrum, read at every hertz, has a random ripple that belongs to those very samples: two clips
of one steady noise have unrelated ripples. A delay or silent padding changes only the phases, which are ignored.
The bits are signs of the ripple's cepstrum. Unrelated recordings differ in half of them.
"""

import numpy as np
import scipy.fft

BITS = 512
LOW_HZ, HIGH_HZ = 100, 3500  # What every codec keeps, at every rate from 8 kHz.
FIRST_COEFFICIENT = 500  # Earlier ones describe the source and the room, which other clips share.
CEILING_QUANTILE = 0.98  # So that a steady tone cannot outweigh the ripple.
FLOOR = 0.1  # Of the ceiling. Codecs replace what is much weaker.
MIN_RIPPLE = 1e-3


class Sketcher:
    def __init__(self, sample_rate: int) -> None:
        # The sum of all a recording's seconds has the recording's spectrum at each whole hertz.
        self._folded = np.zeros(sample_rate, np.float32)
        self._position = 0

    def push(self, block: np.ndarray) -> None:
        while len(block):
            count = min(len(block), len(self._folded) - self._position)
            self._folded[self._position : self._position + count] += block[:count]
            self._position = (self._position + count) % len(self._folded)
            block = block[count:]

    def sketch(self) -> bytes:
        """Empty for audio without a ripple, such as silence or a single click."""
        magnitudes = np.zeros(HIGH_HZ - LOW_HZ)
        held = np.abs(scipy.fft.rfft(self._folded)[LOW_HZ:HIGH_HZ])
        magnitudes[: len(held)] = held
        ceiling = np.sort(magnitudes)[int(CEILING_QUANTILE * len(magnitudes))]
        if ceiling == 0:
            return b""
        levels = np.log(np.minimum(magnitudes / ceiling, 1) + FLOOR)
        cepstrum = scipy.fft.dct(levels, norm="ortho")[FIRST_COEFFICIENT : FIRST_COEFFICIENT + BITS]
        if np.abs(cepstrum).mean() < MIN_RIPPLE:
            return b""
        return np.packbits(cepstrum > 0).tobytes()
