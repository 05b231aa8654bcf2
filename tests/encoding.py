"""Audio as other programs would have written it."""

import av
import numpy as np
import soundfile


def encode(path, samples, rate, codec, container=None, codec_rate=None, bit_rate=64_000, options=None):
    """Write mono samples through FFmpeg."""
    with av.open(str(path), "w", format=container, options=options or {}) as output:
        stream = output.add_stream(codec, rate=codec_rate or rate, layout="mono")
        stream.codec_context.bit_rate = bit_rate
        frame = av.AudioFrame.from_ndarray(np.float32(samples)[None], format="flt", layout="mono")
        frame.sample_rate = rate
        frame.pts = 0
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def write(path, samples, rate=8000, **options):
    """Write through libsndfile, making the folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return path
