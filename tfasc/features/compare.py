"""ComParE 2016 through openSMILE. Every view of a waveform comes from one pass over it."""

import importlib.util
import re
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from tfasc.config.features import Features
from tfasc.errors import UserError

DIMS = 6373
# openSMILE's longest window. An episode holds the frames that lie wholly inside it.
WINDOW_SECONDS = 0.06
LICENCE = "It uses openSMILE's ComParE features. openSMILE's licence allows no commercial use of them or of this model."
_changing_folder = threading.Lock()


def require() -> None:
    if importlib.util.find_spec("opensmile") is None:
        raise UserError("The compare features need openSMILE. In tfasc's folder, run: pip install '.[compare]'")


def _include(path: Path, replacements: dict[str, str]) -> str:
    """A file of openSMILE's, with the text of each file that it includes by the name of an option."""
    text = path.read_text(encoding="ascii", errors="ignore")
    return re.sub(r"\\\{\\cm\[(\w+Conf).*", lambda match: replacements[match[1]], text)


def _frame_mode(view: Features) -> str:
    if view.view == "summary":
        mode, size, step = "full", 0.0, 0.0
    else:
        mode, size, step = "fixed", view.episode_seconds - WINDOW_SECONDS, view.episode_hop_seconds
    return f"frameMode={mode}\nframeSize={size}\nframeStep={step}\nframeCenterSpecial=left"


def _config(folder: Path, views: Sequence[Features]) -> str:
    """openSMILE's own descriptors, followed by its functionals once for each view.

    It names no other file, since openSMILE takes only paths in ASCII.
    """
    growing = _include(folder / "shared/BufferMode.conf.inc", {})
    lagged = _include(folder / "shared/BufferModeRbLag.conf.inc", {})
    buffers = {"bufferModeConf": growing, "bufferModeRbConf": growing, "bufferModeRbLagConf": lagged}
    published = (folder / "compare/ComParE_2016.conf").read_text(encoding="ascii", errors="ignore")
    levels = re.findall(r"reader.dmLevel *= *(is13_functionals.*)", published)[0]
    lines = [
        "[componentInstances:cComponentManager]\ninstance[dataMemory].type=cDataMemory",
        _include(folder / "shared/standard_external_wave_input.conf.inc", buffers),
        _include(folder / "compare/ComParE_2016_core.lld.conf.inc", buffers),
    ]
    for number, view in enumerate(views):
        modes = {**buffers, "frameModeFunctionalsConf": _frame_mode(view)}
        functionals = _include(folder / "compare/ComParE_2016_core.func.conf.inc", modes)
        lines += [
            functionals.replace("is13_functionals", f"view{number}_"),
            "[componentInstances:cComponentManager]",
            f"instance[join{number}].type=cVectorConcat\ninstance[sink{number}].type=cExternalSink",
            f"[join{number}:cVectorConcat]\nincludeSingleElementFields=1\nwriter.dmLevel=out{number}",
            f"reader.dmLevel={levels.replace('is13_functionals', f'view{number}_')}",
            f"[sink{number}:cExternalSink]\nreader.dmLevel=out{number}",
        ]
    return "\n".join(lines) + "\n"


@contextmanager
def _ascii_name(path: Path) -> Iterator[str]:
    """Where the folder's path is not ASCII, the file is named from inside that folder."""
    if str(path).isascii():
        yield str(path)
    else:
        with _changing_folder, chdir(path.parent):
            yield path.name


@contextmanager
def _engine(views: Sequence[Features], rate: int) -> Iterator[Any]:
    require()
    from opensmile.core import lib

    smile = lib.OpenSMILE()
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch, "views.conf")
        config.write_text(_config(Path(lib.__file__).with_name("config"), views))
        with _ascii_name(config) as name:
            smile.initialize(name, {"sampleRate": rate, "nBits": 16}, loglevel=0)
    try:
        yield smile
    finally:
        smile.free()


def _steps(view: Features, samples: int, rate: int) -> int:
    if view.view == "summary":
        return 1
    return (samples - round(view.episode_seconds * rate)) // round(view.episode_hop_seconds * rate) + 1


def extract(waveform: np.ndarray, rate: int, views: Sequence[Features]) -> list[np.ndarray]:
    """[samples] -> [steps, 6373] for each view. The waveform holds at least `view.samples_for(1, rate)`."""
    rows: list[list[np.ndarray]] = [[] for _ in views]
    with _engine(views, rate) as smile:
        for number, sink in enumerate(rows):
            smile.external_sink_set_callback(f"sink{number}", lambda row, sink=sink: sink.append(row.copy()))
        # openSMILE takes 16 bits, and a plain cast would wrap loud samples around.
        pcm = np.clip(waveform * 32768, -32768, 32767).astype(np.int16)
        smile.external_audio_source_write_data("extsource", pcm.tobytes())
        smile.external_audio_source_set_eoi("extsource")
        smile.run()
    features = []
    for view, sink in zip(views, rows):
        # At a rate where 10 ms is no whole number of samples, the last episode can be missing. It repeats the last.
        taken = np.minimum(np.arange(_steps(view, len(waveform), rate)), len(sink) - 1)
        features.append(np.nan_to_num(np.stack(sink)[taken], posinf=0, neginf=0))
    return features


def build(wanted: Sequence[Features], rate: int) -> Callable[[np.ndarray], list[np.ndarray]]:
    def compute(waveforms: np.ndarray) -> list[np.ndarray]:
        by_waveform = [extract(waveform, rate, wanted) for waveform in waveforms]
        return [np.stack(values) for values in zip(*by_waveform)]

    return compute


def names(settings: Features) -> list[str]:
    with _engine([settings], 16000) as smile:
        return [smile.external_sink_get_element_name("sink0", index) for index in range(DIMS)]
