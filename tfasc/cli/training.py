"""The commands that take a config and a corpus."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

import tfasc
from tfasc.cli.options import ConfigOption, Data, Json, Out, Plugin, SchedulerOption, Set, Workers, overrides
from tfasc.errors import UserError, refuse, tell
from tfasc.findings import Finding, error, note

if TYPE_CHECKING:
    from tfasc.config.run import Config
    from tfasc.corpora.corpus import Corpus


UsualConfig = Annotated[
    str | None,
    typer.Option(help="A YAML file, or the name of a shipped config: `default`, or with --unlabelled `detector`."),
]
Unlabelled = Annotated[
    str | None, typer.Option(metavar="DIR", help="Long recordings, in which the corpus's sounds are to be found.")
]


def train(
    config: UsualConfig = None,
    data: Data = None,
    unlabelled: Unlabelled = None,
    out: Out = None,
    assignments: Set = None,
    workers: Workers = None,
    plugin: Plugin = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Cross-validate a config's systems on a corpus, and train the deployed one."""
    from tfasc.config.loading import with_unlabelled
    from tfasc.plugins import configure

    named, changes = with_unlabelled(config, overrides(assignments), unlabelled)
    configure(named, data, changes, plugin or ())  # A mistake is reported before the rest is imported.
    result = tfasc.run(named, data, out, overrides=changes, plugins=plugin or (), workers=workers, scheduler=scheduler)
    print(result)
    tell(f"The report is {result.out / 'report.html'}.")


def tune(
    config: ConfigOption,
    data: Data = None,
    out: Out = None,
    assignments: Set = None,
    workers: Workers = None,
    plugin: Plugin = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Search the members' `tune` blocks, and write RUN/best.yaml."""
    from tfasc.plugins import configure

    configure(config, data, overrides(assignments), plugin or ())
    best, outcomes = tfasc.search(
        config, data, out, overrides=overrides(assignments), plugins=plugin or (), workers=workers, scheduler=scheduler
    )
    from tfasc.report import terminal

    print(terminal.searches(outcomes))
    tell(f"To train the best: tfasc train --config {best}")


def _unlabelled_findings(config: "Config", corpus: "Corpus") -> list[Finding]:
    from tfasc.events import passages
    from tfasc.report.detectors import duration

    try:
        heard, findings = passages.unlabelled(config, corpus)
    except UserError as refusal:
        return [error(problem) for problem in refusal.args]
    hours = sum(passage.seconds for passage in heard) / 3600
    return [*findings, note(f"Training hears {duration(hours)} of unlabelled audio.")]


def check(
    data: Data = None,
    config: UsualConfig = None,
    unlabelled: Unlabelled = None,
    assignments: Set = None,
    plugin: Plugin = None,
    as_json: Json = False,
) -> None:
    """Show what a corpus holds, and every problem in it."""
    from tfasc.config.loading import with_unlabelled
    from tfasc.plugins import configure

    named, changes = with_unlabelled(config, overrides(assignments), unlabelled)
    settings = configure(named, data, changes, plugin or ())
    from tfasc.corpora import clips, rates
    from tfasc.corpora.corpus import survey
    from tfasc.report.contents import corpus_contents, corpus_summary, refusal_summary
    from tfasc.work.progress import display

    try:
        with display(quiet=False) as shown:
            corpus = survey(settings, shown.checking, remember=False)
    except UserError as refusal:
        if as_json:
            print(json.dumps(refusal_summary(refusal.args)), flush=True)
        raise
    if settings.unlabelled and not corpus.errors:
        corpus = corpus.adding(_unlabelled_findings(settings, corpus))
    if not corpus.errors:
        corpus = corpus.adding(clips.findings(corpus, settings, remember=False))
    if corpus.recordings and not corpus.cut and not corpus.has_events:
        corpus = corpus.adding(rates.choose(corpus, settings.sample_rate).findings)
    print(json.dumps(corpus_summary(corpus)) if as_json else corpus_contents(corpus), flush=True)
    refuse(corpus.errors)
