"""ComParE 2016 through openSMILE. Every view of a waveform comes from one pass over it."""

import importlib.util
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from tfasc.config.features import Features
from tfasc.errors import UserError

DIMS = 6373
# openSMILE's longest window. An episode holds the frames that lie wholly inside it.
WINDOW_SECONDS = 0.06
LICENCE = "It uses openSMILE's ComParE features. openSMILE's licence allows no commercial use of them or of this model."


def require() -> None:
    if importlib.util.find_spec("opensmile") is None:
        raise UserError("The compare features need openSMILE. In tfasc's folder, run: pip install '.[compare]'")


def _config(folder: Path, views: Sequence[Features]) -> str:
    """openSMILE's own descriptors, followed by its functionals once for each view."""
    functionals = (folder / "compare/ComParE_2016_core.func.conf.inc").read_text(errors="replace")
    whole = (folder / "compare/ComParE_2016.conf").read_text(errors="replace")
    levels = re.findall(r"reader.dmLevel *= *(is13_functionals.*)", whole)[0]
    lines = [
        "[componentInstances:cComponentManager]\ninstance[dataMemory].type=cDataMemory",
        f"\\{{{folder / 'shared/standard_external_wave_input.conf.inc'}}}",
        f"\\{{{folder / 'compare/ComParE_2016_core.lld.conf.inc'}}}",
    ]
    for number, view in enumerate(views):
        size, step = view.episode_seconds - WINDOW_SECONDS, view.episode_hop_seconds
        mode = (
            "full\nframeSize=0\nframeStep=0" if view.view == "summary" else f"fixed\nframeSize={size}\nframeStep={step}"
        )
        framed = re.sub(
            r"\\\{\\cm\[frameModeFunctionalsConf.*", f"frameMode={mode}\nframeCenterSpecial=left", functionals
        )
        lines += [
            framed.replace("is13_functionals", f"view{number}_"),
            "[componentInstances:cComponentManager]",
            f"instance[join{number}].type=cVectorConcat\ninstance[sink{number}].type=cExternalSink",
            f"[join{number}:cVectorConcat]\nincludeSingleElementFields=1\nwriter.dmLevel=out{number}",
            f"reader.dmLevel={levels.replace('is13_functionals', f'view{number}_')}",
            f"[sink{number}:cExternalSink]\nreader.dmLevel=out{number}",
        ]
    return "\n".join(lines) + "\n"


@contextmanager
def _engine(views: Sequence[Features], rate: int) -> Iterator[Any]:
    require()
    from opensmile.core import lib

    folder = Path(lib.__file__).with_name("config")
    options = {"sampleRate": rate, "nBits": 16, "bufferModeRbConf": str(folder / "shared/BufferMode.conf.inc")}
    options["bufferModeConf"] = options["bufferModeRbConf"]
    smile = lib.OpenSMILE()
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "views.conf").write_text(_config(folder, views))
        smile.initialize(str(Path(scratch, "views.conf")), options, loglevel=0)
    try:
        yield smile
    finally:
        smile.free()


def steps(view: Features, samples: int, rate: int) -> int:
    if view.view == "summary":
        return 1
    return (samples - round(view.episode_seconds * rate)) // round(view.episode_hop_seconds * rate) + 1


def extract(waveform: np.ndarray, rate: int, views: Sequence[Features]) -> list[np.ndarray]:
    """[samples] -> [steps, 6373] for each view. The waveform holds at least `view.samples_for(1, rate)`."""
    rows: list[list[np.ndarray]] = [[] for _ in views]
    with _engine(views, rate) as smile:
        for number, found in enumerate(rows):
            smile.external_sink_set_callback(f"sink{number}", lambda row, found=found: found.append(row.copy()))
        # openSMILE takes 16 bits, and a plain cast would wrap loud samples around.
        pcm = np.clip(waveform * 32768, -32768, 32767).astype(np.int16)
        smile.external_audio_source_write_data("extsource", pcm.tobytes())
        smile.external_audio_source_set_eoi("extsource")
        smile.run()
    # At a rate where 10 ms is no whole number of samples, the last episode can be missing. It repeats the one before.
    wanted = [
        np.minimum(np.arange(steps(view, len(waveform), rate)), len(found) - 1) for view, found in zip(views, rows)
    ]
    return [np.nan_to_num(np.stack(found)[index], posinf=0, neginf=0) for found, index in zip(rows, wanted)]


def names(view: Features) -> list[str]:
    with _engine([view], 16000) as smile:
        return [smile.external_sink_get_element_name("sink0", index) for index in range(DIMS)]
