"""Fitting a run's model to another recorder: the stages, in order."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfasc.errors import UserError
from tfasc.files import Place, atomic, write_json
from tfasc.plugins import files_of
from tfasc.recorders import device, opening, response
from tfasc.recorders.device import DeviceAudio
from tfasc.recorders.response import Response
from tfasc.runtime import start_tensorflow
from tfasc.work import progress

SUMMARY, PICTURE = "adaptation.json", "response.png"


@dataclass(frozen=True, repr=False)
class Adaptation:
    out: Path
    summary: dict[str, Any]  # As in adaptation.json.

    def __repr__(self) -> str:
        return "\n".join(self.summary["sentences"])


def _check_new(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(f"{out} exists. Give --out a new folder.")


def _of_lost_band(trains: bool, missing_file: str | None) -> str:
    if trains:
        return "No filter brings a lost band back, so the model was trained again, for this recorder."
    remedy = "Put the corpus back and adapt again" if missing_file else "Leave out --no-train"
    return f"No filter brings a lost band back. {remedy}, to train the model for this recorder."


def _summary(heard: DeviceAudio, found: Response) -> dict[str, Any]:
    return {
        "seconds": round(heard.seconds, 1),
        "files": heard.files,
        "is_training_recorder": found.is_training_recorder,
        "lowest_hz": found.lowest_hz,
        "highest_hz": found.highest_hz,
        "hz": found.hz.round(1).tolist(),
        "response_db": (found.decibels + found.level_db).round(1).tolist(),
    }


def adapt(
    run: Place,
    audio: Place,
    out: Place,
    *,
    train: bool = True,
    plugins: Iterable[Place] = (),
    workers: int | None = None,
    quiet: bool = False,
) -> Adaptation:
    """Fit a run's model to another recorder, from a few minutes of that recorder's audio, without labels.

    Args:
        run: The folder of a training. It is left as it is.
        audio: A folder or a file of audio from the one recorder.
        out: The new run's folder.
        train: Whether to train again where the recorder has lost a wide band, and the corpus is at hand.
        plugins: The files that the run's own kinds come from.
        workers: How many cores that training uses. By default all.
        quiet: Whether to hide progress and notes.

    Returns:
        A result with `out` and `summary`, which prints as what was found.

    >>> tfasc.adapt("runs/scenes", "audio_from_the_device", "runs/scenes-pi").summary["trained"]
    False
    """
    run, place, out = (Path(each).expanduser() for each in (run, audio, out))
    _check_new(out)
    old = opening.adaptable(run, files_of(plugins))
    audio_format, rate = old.system.audio_format, old.system.audio_format.sample_rate
    heard = device.read(place, audio_format, old.system.channel, old.system.white_noise_is_unknown)
    heard = device.checked(heard, old.spectra, place)
    found = response.estimate(heard.decibels, old.spectra, audio_format)

    start_tensorflow()  # Only now, so that a refusal is quick.
    from tfasc.features import correction
    from tfasc.recorders import expecting, new_run, telling
    from tfasc.recorders.simulated import Corrected, Simulated
    from tfasc.report import plots

    taps = None if found.is_training_recorder else correction.design(found.hz, found.correction_db, rate)
    recorder = Simulated.of(found, old.spectra, rate)
    corrected = Corrected(None, recorder, tuple(map(tuple, taps or ())))
    missing_file = old.missing_file
    trains = train and found.has_lost_much and not missing_file
    sentences = [f"Heard {heard.seconds:,.0f} s in {heard.files:,} file(s).", *heard.notes, *telling.of_response(found)]
    if found.has_lost_much:
        sentences.append(_of_lost_band(trains, missing_file))

    with atomic(out.resolve()) as folder:
        system = new_run.train(old.config, corrected, folder, workers, quiet) if trains else new_run.copy(run, folder)
        expected = None
        if missing_file:
            sentences.append(f"No accuracy is simulated, as the corpus is not at hand: {missing_file} is missing.")
        elif taps:
            before, after = expecting.Trial(run, recorder), expecting.Trial(folder if trains else run, corrected)
            with progress.display(quiet) as shown:
                try:
                    expected = expecting.simulate(old.record, audio_format, before, after, shown)
                    sentences.append(telling.of_expected(expected))
                except UserError as error:
                    sentences.append(f"No accuracy is simulated, as the corpus has changed: {error}")
        new_run.deploy(system, taps, folder, adapted={"trained": trains, "sentences": sentences})
        summary = {"sentences": sentences, "trained": trains, "simulated": expected and expected._asdict()}
        summary |= _summary(heard, found)
        write_json(folder / SUMMARY, summary)
        (folder / PICTURE).write_bytes(plots.render(telling.picture(found, taps, rate), "png"))
    return Adaptation(out, summary)
