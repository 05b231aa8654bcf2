"""Before any training: check the corpus, take the run folder, and find the workers."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import loky

from tfasc import plugins, runs
from tfasc.config.run import DEMO, Config
from tfasc.corpora.corpus import survey
from tfasc.errors import UserError, refuse
from tfasc.experiment import planning
from tfasc.experiment.fits import Trainer
from tfasc.work import cluster, progress
from tfasc.work.scheduling import Scheduler


def _absolute(path: str | None) -> str | None:
    return path and str(Path(path).expanduser().absolute())


@contextmanager
def trainer_for(
    config: Config, run: Path, workers: int | None, scheduler: str | None, quiet: bool
) -> Iterator[Trainer]:
    """The trainer's config is resolved: it has absolute paths, the sample rate and the segment length."""
    if workers is not None and workers < 1:
        raise UserError("--workers must be 1 or more.")
    run = run.expanduser().absolute()
    planning.check_dependencies(config)
    runs.check(run)
    with ExitStack() as stack:
        shown = stack.enter_context(progress.display(quiet))
        corpus = survey(config, shown.checking)
        refuse(corpus.problems)
        audio = planning.audio_format(config, corpus)
        resolved = {
            "corpus": DEMO if config.corpus == DEMO else _absolute(config.corpus),
            "test_corpus": _absolute(config.test_corpus),
            "feature_store": _absolute(config.feature_store),
            "sample_rate": audio.sample_rate,
            "segment_seconds": audio.seconds,
        }
        config = config.model_copy(update=resolved)
        stack.enter_context(runs.locked(run))
        shown.say(
            f"{len(corpus.recordings):,} recordings in {len(corpus.classes)} classes ({corpus.layout}), "
            f"as segments of {audio.seconds:.4g} s at {audio.sample_rate:,} Hz."
        )
        for note in corpus.notes:
            shown.say(f"note: {note}")
        files = list(
            dict.fromkeys(p.path for _, member in planning.candidates(config) for p in plugins.used_by(member))
        )
        needed = [
            corpus.root.absolute() / corpus.recordings[0].file,
            Path(config.feature_store),
            run / runs.INDEX,
            *files,
        ]
        if scheduler:
            shown.say(f"Waiting for a worker of {scheduler}.")
        remote = stack.enter_context(cluster.connect(scheduler, needed)) if scheduler else None
        planned = planning.network_fits(config, corpus)
        tasks = Scheduler(workers or loky.cpu_count(), planned, run / runs.LOG, files, shown, remote)
        yield Trainer(config, corpus, audio, run, stack.enter_context(tasks))
