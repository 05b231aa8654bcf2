"""Audio files, pipes and arrays as streams of mono blocks, and those cut into segments."""

from tfasc.audio.arrays import array_blocks, stream_blocks
from tfasc.audio.decoding import duration, open_sound
from tfasc.audio.finding import find, is_audio
from tfasc.audio.info import Info, inspect, inspect_each
from tfasc.audio.limits import MAX_AMPLITUDE, Abandoned, OverLimit, check_wanted, read_until
from tfasc.audio.mixing import Mixer
from tfasc.audio.open_files import OpenFile
from tfasc.audio.ranges import Excerpt, file_blocks, read_each
from tfasc.audio.segmenting import REMAINDER_SHARE, Segmenter, segments
from tfasc.audio.wav import Pcm

__all__ = [
    "MAX_AMPLITUDE",
    "REMAINDER_SHARE",
    "Abandoned",
    "Excerpt",
    "Info",
    "Mixer",
    "OpenFile",
    "OverLimit",
    "Pcm",
    "Segmenter",
    "array_blocks",
    "check_wanted",
    "duration",
    "file_blocks",
    "find",
    "inspect",
    "inspect_each",
    "is_audio",
    "open_sound",
    "read_each",
    "read_until",
    "segments",
    "stream_blocks",
]
