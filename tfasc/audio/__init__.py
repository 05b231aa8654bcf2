"""Audio files, pipes and arrays as streams of mono blocks, and those cut into segments."""

from tfasc.audio.arrays import array_blocks, stream_blocks
from tfasc.audio.decoding import duration, open_sound
from tfasc.audio.finding import find, is_audio
from tfasc.audio.info import Info, inspect, inspect_each
from tfasc.audio.limits import MAX_AMPLITUDE, OverLimit
from tfasc.audio.open_files import OpenFile
from tfasc.audio.pcm import Pcm
from tfasc.audio.reading import Excerpt, file_blocks, read_each
from tfasc.audio.segmenting import REMAINDER_SHARE, Segmenter, segments

__all__ = [
    "MAX_AMPLITUDE",
    "REMAINDER_SHARE",
    "Excerpt",
    "Info",
    "OpenFile",
    "OverLimit",
    "Pcm",
    "Segmenter",
    "array_blocks",
    "duration",
    "file_blocks",
    "find",
    "inspect",
    "inspect_each",
    "is_audio",
    "open_sound",
    "read_each",
    "segments",
    "stream_blocks",
]
