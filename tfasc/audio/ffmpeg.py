"""Decoding through FFmpeg. Importing this module imports PyAV."""

import io
import itertools
from collections.abc import Iterator

import av
import numpy as np

from tfasc.audio.gaps import LEAST_SECONDS, GapFiller, TimedPiece, is_gap
from tfasc.audio.limits import CUT_SHORT, Damaged, Unusable
from tfasc.audio.mixing import as_floats

# Only containers that hold their own audio. A playlist or a script would have FFmpeg open other files and addresses.
CONTAINERS = (
    "aac,ac3,ac4,aiff,amr,amrnb,amrwb,ape,asf,au,avi,caf,dsf,dss,dts,dtshd,dv,eac3,flac,flv,iff,loas,matroska,mlp,"
    "mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nut,ogg,oma,qcp,rm,shn,sox,tak,truehd,tta,w64,wav,wtv,wv,xwma"
)
OPTIONS = {"format_whitelist": CONTAINERS, "protocol_whitelist": "none"}
STATE_THEIR_LENGTH = ("ape", "dsf", "flac", "mov", "tak", "tta", "wv")  # FFmpeg estimates most others'.
HAVE_TIMESTAMPS = ("asf", "avi", "flv", "matroska", "mov", "mpeg", "mpegts", "mxf", "nut", "ogg", "rm", "wtv")
SLACK_SECONDS = 0.1
TORN = "Some of the sound is damaged, as by lost packets, and is left out."


def _samples(frame: av.AudioFrame) -> np.ndarray:
    """[samples, channels]"""
    channels = frame.layout.nb_channels
    name = frame.format.name.removesuffix("p")
    dtype = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}[name]
    buffers = [memoryview(plane) for plane in frame.planes]
    if frame.format.is_planar:
        planes = [np.frombuffer(buffer, dtype, frame.samples) for buffer in buffers]
        return as_floats(np.stack(planes, axis=1))
    interleaved = np.frombuffer(buffers[0], dtype, frame.samples * channels)
    return as_floats(interleaved.reshape(-1, channels).copy())


class FfmpegDecoder:
    """Decodes the first sound track that FFmpeg has a codec for."""

    seeks_exactly = False

    def __init__(self, file: io.RawIOBase, options: dict[str, str]) -> None:
        try:
            self._container = av.open(file, "r", container_options=OPTIONS | options)
        except av.FFmpegError:
            raise Damaged("cannot be decoded: it is damaged, or in no format of audio that FFmpeg knows") from None
        self._format = self._container.format.name.split(",")[0]
        self.warnings: dict[str, str] = {}
        try:
            self._stream = self._sound_track()
            if self._format == "caf" and self._stream.codec_context.name == "alac":
                # Its last frame has no padding, and FFmpeg would cut some off all the same.
                self._stream.codec_context.options = {"flags2": "+skip_manual"}
            # A header may understate the rate and the channels, as HE-AAC's does. The first frame does not.
            self._frames = self._decode()
            self._first_frame = next(self._frames, None)
            if self._first_frame is None:
                raise Unusable("holds 0 samples")
        except Unusable:
            self.close()
            raise
        self.sample_rate: int = self._first_frame.sample_rate
        self.channels: int = self._first_frame.layout.nb_channels
        first_time = self._time(self._first_frame)
        if first_time is None:
            first_time = (self._container.start_time or 0) / av.time_base
        delay = self._delay(first_time)
        self._filler = GapFiller(self.sample_rate, origin=first_time - delay, warnings=self.warnings)
        seconds = self._stated_seconds()
        silent_seconds = delay if is_gap(delay) else 0.0
        self.stated_samples: int | None = round((silent_seconds + seconds) * self.sample_rate) if seconds else None

    def _time(self, frame: av.AudioFrame) -> float | None:
        if self._format not in HAVE_TIMESTAMPS or frame.pts is None or not self._stream.time_base:
            return None
        return float(frame.pts * self._stream.time_base)

    def _delay(self, first_time: float) -> float:
        """How long a player runs before the sound starts, if that is more than a codec's delay."""
        if self._container.start_time is None:
            return 0.0
        delay = first_time - self._container.start_time / av.time_base
        return delay if delay > LEAST_SECONDS else 0.0

    def _sound_track(self) -> av.AudioStream:
        tracks = self._container.streams.audio
        if not tracks:
            raise Unusable("has no sound track. Remove it")
        for track in tracks:
            if track.codec_context is not None:
                return track
        raise Damaged("cannot be decoded: its codec is unknown")

    def _stated_seconds(self) -> float:
        """0 if the file does not state its length."""
        if self._format not in STATE_THEIR_LENGTH or not self._stream.duration or not self._stream.time_base:
            return 0
        return float(self._stream.duration * self._stream.time_base)

    def _decode(self) -> Iterator[av.AudioFrame]:
        seconds = 0.0
        last_packet_end = 0.0
        failed = False
        try:
            for packet in self._container.demux(self._stream):
                if failed and packet.size:
                    raise Damaged(f"is damaged after {seconds:.1f} s")
                if packet.pts is not None and packet.time_base:
                    last_packet_end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                try:
                    frames = self._stream.decode(packet)
                except av.FFmpegError as error:
                    if self._format == "mpegts":  # A lost packet tears a frame. The timestamps keep its place.
                        self.warnings.setdefault("damaged", TORN)
                        continue
                    if self._format not in ("mp3", "aac", "wav") or not isinstance(error, av.InvalidDataError):
                        raise
                    # These streams may begin and end in mid-frame, and have a tag wherever two were joined.
                    failed = seconds > 0 and b"ID3" not in bytes(packet) and b"TAG" not in bytes(packet)
                    continue
                for frame in frames:
                    seconds += frame.samples / frame.sample_rate
                    yield frame
        except av.FFmpegError as error:
            raise Damaged(f"is damaged or cut short after {seconds:.1f} s ({error.strerror})") from None
        # Timestamps count too, as a recorder that dropped some frames still left a whole file.
        if max(seconds, last_packet_end) < self._stated_seconds() - SLACK_SECONDS:
            raise Damaged(CUT_SHORT)

    def _timed_pieces(self) -> Iterator[TimedPiece]:
        assert self._first_frame is not None
        for frame in itertools.chain([self._first_frame], self._frames):
            if frame.sample_rate != self.sample_rate:
                raise Damaged(f"changes its sample rate from {self.sample_rate:,} to {frame.sample_rate:,} Hz")
            yield TimedPiece(self._time(frame), _samples(frame))

    def pieces(self, start: int = 0) -> Iterator[np.ndarray]:
        """[samples, channels]. They can be read once, and only from the start."""
        assert start == 0
        total = 0
        filled = self._filler.filled(self._timed_pieces())
        for piece, following in itertools.pairwise(itertools.chain(filled, [None])):
            assert piece is not None
            if following is None and self.stated_samples and total < self.stated_samples:
                piece = piece[: self.stated_samples - total]  # The encoder filled up its last frame.
            total += len(piece)
            yield piece

    def close(self) -> None:
        self._container.close()
