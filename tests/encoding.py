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


def retimed(path, samples, rate, codec, new_time, picture_seconds=0):
    """Write packets at `new_time(seconds)`, and lose those for which that is None. A picture may run from 0 s."""
    with av.open(str(path), "w") as output:
        stream = output.add_stream(codec, rate=rate, layout="mono")
        stream.codec_context.bit_rate = 32_000
        packets = []
        if picture_seconds:
            video = output.add_stream("mpeg4", rate=5, width=16, height=16)
            black = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
            for number in range(5 * picture_seconds):
                black.pts = number
                packets += video.encode(black)
            packets += video.encode(None)
        frame = av.AudioFrame.from_ndarray(np.float32(samples)[None], format="flt", layout="mono")
        frame.sample_rate = rate
        frame.pts = 0
        for packet in [*stream.encode(frame), *stream.encode(None)]:
            if (seconds := new_time(float(packet.pts * packet.time_base))) is not None:
                packet.pts = packet.dts = round(seconds / packet.time_base)
                packets.append(packet)
        output.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path
