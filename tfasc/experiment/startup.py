"""Before any training: choose the run folder and take it, check the corpus, and find the workers."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import loky

from tfasc import runs
from tfasc.config import loading
from tfasc.config.run import DEMO, Config
from tfasc.corpora.corpus import Corpus, survey
from tfasc.errors import UserError, refuse
from tfasc.experiment import planning, tasks
from tfasc.experiment.planning import RunPlan
from tfasc.features.hearings import Copy, Hearing
from tfasc.files import fingerprint
from tfasc.findings import Finding, passing_note
from tfasc.work import cluster, progress
from tfasc.work.scheduling import Scheduler

AnyPlan = TypeVar("AnyPlan", bound=RunPlan)


def _place(corpus: str) -> str:
    return corpus if corpus == DEMO else str(Path(corpus).expanduser().resolve())


def _holds_another_corpus(run: Path, corpus: str) -> bool:
    for name in (runs.CONFIG, runs.BEST):
        with suppress(UserError, KeyError):
            return _place(loading.read_tree(run / name)["corpus"]) != _place(corpus)
    return False


def run_named(config: object, corpus_names: list[str]) -> Path:
    config_name = Path(config).stem if isinstance(config, str | Path) else "run"
    return Path("runs", "-".join(dict.fromkeys([config_name, *corpus_names])))


def default_run(config: object, corpus: str | None) -> Path:
    """runs/CONFIG-CORPUS. Where another corpus of that name has taken it, a mark of this one's place follows."""
    place = Path(_place(corpus or ""))
    names = []
    if place.is_file():
        names.append(place.parent.name)
    if place.stem.lower() != "manifest":
        names.append(place.stem if place.is_file() else place.name)
    run = run_named(config, names)
    if corpus and _holds_another_corpus(run, corpus):
        return run.with_name(f"{run.name}-{fingerprint(str(place))[:6]}")
    return run


def replaced_results(run: Path, config: Config) -> list[str]:
    """The files that training writes. A config.yaml that the user has edited, and is training from, is kept."""
    with suppress(UserError, OSError):
        is_edited = runs.is_the_users(run, runs.read_index(run), runs.CONFIG)
        if is_edited and loading.load(run / runs.CONFIG).as_dict() == config.as_dict():
            return [name for name in runs.RESULTS if name != runs.CONFIG]
    return list(runs.RESULTS)


def _unused_review(run: Path, corpus: str) -> list[Finding]:
    """A note, if the run has been reviewed and now trains on something else than the result."""
    review = run.resolve() / runs.REVIEW
    manifest = review / runs.REVIEW_MANIFEST
    if not (review / runs.REVIEW_DECISIONS).exists() or Path(_place(corpus)) in (review, manifest):
        return []
    message = f"The decisions that you made in `tfasc review` are not used. To train on them, give --data {manifest}"
    return [passing_note(message)]


@contextmanager
def started(
    config: Config,
    make_plan: Callable[[Config, Corpus, Path, list[Copy], dict[str, Hearing]], AnyPlan],
    run: Path,
    replaced: Iterable[str],
    workers: int | None,
    address: str | None,
    quiet: bool,
) -> Iterator[tuple[AnyPlan, Scheduler]]:
    """`replaced` names the files at the top of the run that will be written. `address` is a Dask scheduler's."""
    run = run.expanduser().absolute()
    planning.check(config, workers)
    runs.check(run, replaced)
    copies, conditions = planning.hearings_of(config)
    with ExitStack() as stack:
        shown = stack.enter_context(progress.display(quiet))
        corpus = survey(config, shown.checking, run=run)
        refuse(corpus.errors)
        plan = make_plan(config, corpus, run, copies, conditions)
        stack.enter_context(runs.locked(run))
        shown.say(f"Task: {corpus.task}.")
        shown.say(
            f"{plan.trains_on} ({corpus.layout}), "
            f"as segments of {plan.audio_format.seconds:.4g} s at {plan.audio_format.sample_rate:,} Hz."
        )
        for finding in [*plan.corpus.findings, *_unused_review(run, config.corpus or "")]:
            shown.say(str(finding))
        remote = None
        if address:
            shown.say(f"Waiting for a worker of {address}.")
            needed = [corpus.excerpts[0].path, plan.feature_store, run / runs.INDEX]
            if plan.config.unlabelled:
                needed.append(Path(plan.config.unlabelled))
            remote = stack.enter_context(cluster.connect(address, needed))
        scheduler = Scheduler(
            cores=workers or loky.cpu_count(),
            planned_networks=plan.network_fits,
            log=run / runs.LOG,
            prepare=partial(tasks.load_plugins, planning.plugin_sources(config)),
            progress=shown,
            cluster=remote,
        )
        yield plan, stack.enter_context(scheduler)
