"""The commands. Heavy imports wait until they are needed."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import tfasc
from tfasc.errors import UserError, printable, refuse

app = typer.Typer(
    help="Acoustic scene classification: from a folder of recordings to a served model.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Config = Annotated[str, typer.Option(help="A YAML file, or the name of a shipped config.")]
Data = Annotated[str | None, typer.Option(metavar="DIR", help="The corpus, in any layout. Replaces the config's.")]
Out = Annotated[str | None, typer.Option(metavar="RUN", help="The run's folder. By default runs/CONFIG-CORPUS.")]
Set = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, by its dotted key.")
]
Workers = Annotated[int | None, typer.Option(min=1, help="How many cores to use. By default all.")]
Plugin = Annotated[list[str] | None, typer.Option(metavar="FILE", help="Python that registers kinds of your own.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="tcp://HOST:PORT", help="Send the tasks to this Dask scheduler.")
]
Model = Annotated[str, typer.Argument(help="A run, an export, or grpc://host:port/name.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    dcase = "dcase"
    dcase2017 = "dcase2017"


def _overrides(assignments: list[str] | None) -> dict[str, Any]:
    from tfasc.config.loading import parse_overrides

    return parse_overrides(assignments or ())


def _checked(config: str, data: str | None, assignments: list[str] | None, plugin: list[str] | None) -> Any:
    from tfasc.plugins import configure

    return configure(config, data, _overrides(assignments), plugin or ())


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr)


@app.command()
def train(
    config: Config = "default",
    data: Data = None,
    out: Out = None,
    assignments: Set = None,
    workers: Workers = None,
    plugin: Plugin = None,
    scheduler: Scheduler = None,
) -> None:
    """Cross-validate a config's systems on a corpus, and train the deployed one."""
    _checked(config, data, assignments, plugin)  # A mistake is reported before the rest is imported.
    result = tfasc.run(
        config, data, out, overrides=_overrides(assignments), plugins=plugin or (), workers=workers, scheduler=scheduler
    )
    print(result)
    tell(f"The report is {result.out / 'report.html'}.")


@app.command()
def tune(
    config: Config,
    data: Data = None,
    out: Out = None,
    assignments: Set = None,
    workers: Workers = None,
    plugin: Plugin = None,
    scheduler: Scheduler = None,
) -> None:
    """Search the members' `tune` blocks, and write RUN/best.yaml."""
    _checked(config, data, assignments, plugin)
    best, outcomes = tfasc.search(
        config, data, out, overrides=_overrides(assignments), plugins=plugin or (), workers=workers, scheduler=scheduler
    )
    from tfasc.report import terminal

    print(terminal.searches(outcomes))
    tell(f"To train the best: tfasc train --config {best}")


@app.command()
def predict(
    model: Model,
    paths: Annotated[list[str], typer.Argument(metavar="FILE_OR_DIR...")],
    as_json: Json = False,
    form: Annotated[Format, typer.Option("--format")] = Format.table,
    min_confidence: Annotated[float, typer.Option(min=0, max=1, help="Answer `unknown` below this.")] = 0.0,
    no_unknown: Annotated[bool, typer.Option("--no-unknown", help="Always name a class.")] = False,
    timeline: Annotated[bool, typer.Option("--timeline", help="Say what is heard when.")] = False,
    steps: Annotated[bool, typer.Option("--steps", help="Print a timeline's probabilities at every step.")] = False,
    hop: Annotated[float | None, typer.Option(metavar="SECONDS", help="Between a timeline's segments.")] = None,
    out: Annotated[Path, typer.Option(help="Where a timeline's label track, table and picture go.")] = Path(
        "timelines"
    ),
    timeout: Annotated[float, typer.Option(min=0, help="Seconds to wait for each answer of a server.")] = 60,
) -> None:
    """Classify audio files, and the audio in folders."""
    from tfasc.cli import printing

    form = Format.json if as_json else form
    is_dcase = form in (Format.dcase, Format.dcase2017)
    if timeline and is_dcase:
        raise UserError("A timeline has no DCASE format. Use table, json or csv.")
    if not timeline and (steps or hop is not None):
        raise UserError("--steps and --hop are for --timeline. Add that.")
    if no_unknown and min_confidence:
        raise UserError("--no-unknown always names a class, and --min-confidence would not. Give one of them.")
    unknown = not (no_unknown or is_dcase)
    opened = tfasc.load(model, timeout)
    if is_dcase and opened.decisions:
        raise UserError("The DCASE formats hold one label, and this model gives several. Use table, json or csv.")
    if timeline:
        refuse(printing.timelines(opened, paths, form, min_confidence, unknown, out, hop, steps))
    else:
        refuse(printing.predictions(opened, paths, form, min_confidence, unknown))


@app.command()
def export(
    run: str,
    folder: Annotated[str, typer.Argument(metavar="DIR")],
    force: Annotated[bool, typer.Option("--force", help="Even if the classes or the sample rate change.")] = False,
) -> None:
    """Write a run's deployed model as the next version in DIR, for TF Serving."""
    print(printable(tfasc.export(run, folder, force)))


@app.command()
def evaluate(
    model: Model, data: Annotated[str, typer.Option(metavar="DIR")], as_json: Json = False, assignments: Set = None
) -> None:
    """Score a trained model on another labelled corpus. Its settings are conditions and between, as in training."""
    from tfasc.report import terminal

    settings = _overrides(assignments)
    refuse(
        f"{key} is not a setting of evaluate. Use conditions or between."
        for key in settings.keys() - {"conditions", "between"}
    )
    scores = tfasc.evaluate(model, data, **settings)
    print(json.dumps(scores) if as_json else terminal.evaluation(scores))


@app.command()
def check(data: Data = None, config: Config = "default", assignments: Set = None, plugin: Plugin = None) -> None:
    """Show what a corpus holds, and every problem in it."""
    settings = _checked(config, data, assignments, plugin)
    from tfasc.corpora import rates
    from tfasc.corpora.corpus import survey
    from tfasc.report.contents import corpus_contents
    from tfasc.work.progress import display

    with display(quiet=False) as shown:
        corpus = survey(settings, shown.checking, remember=False)
    if corpus.recordings and not corpus.cut:
        rates.choose(corpus, settings.sample_rate)  # For its notes.
    print(corpus_contents(corpus), flush=True)
    refuse(corpus.problems)


@app.command()
def features(
    file: Path,
    out: Annotated[Path, typer.Option(help="A .npy file, or a .csv with the dimensions' names as its header.")],
    kind: Annotated[str, typer.Option(help="logmel, wpte, wef, compare, yamnet or savedmodel.")] = "logmel",
    view: Annotated[str | None, typer.Option(help="frames, episodes or summary.")] = None,
    sample_rate: Annotated[int, typer.Option(min=1_000, max=384_000)] = 44_100,
    assignments: Set = None,
    names: Annotated[bool, typer.Option("--names", help="Also print each dimension's name.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace --out if it exists.")] = False,
) -> None:
    """Write the features of a whole file, as [steps, dims]."""
    if out.suffix.lower() not in (".npy", ".csv"):
        raise UserError(f"--out {out} must end in .npy or .csv.")
    if out.exists() and not force:
        raise UserError(f"{out} exists. Choose another --out, or pass --force to replace it.")
    from tfasc import api
    from tfasc.cli import feature_files

    settings: dict[str, Any] = {"kind": kind, "view": view} if view else {"kind": kind}
    settings |= _overrides(assignments)
    runs = api.extract_file(file, sample_rate, settings)
    dimensions = api.feature_names(**settings)
    steps = feature_files.write(out, runs, dimensions)
    if names:
        print("\n".join(dimensions))
    tell(f"Wrote {steps:,} steps of {len(dimensions):,} values to {out}.")


@app.command()
def download(
    name: Annotated[str, typer.Argument(help="Such as yamnet, tut2017 or esc50. A wrong name lists them.")],
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="For a corpus.")] = None,
    mirror: Annotated[str | None, typer.Option(metavar="URL", help="Another place that has the archives.")] = None,
) -> None:
    """Fetch a published corpus or pretrained weights, and check them."""
    from tfasc.corpora.download import ARCHIVES, entry, fetch
    from tfasc.features import weights
    from tfasc.work.progress import bar

    source = entry(name)
    is_weights = source.get("weights", False)
    if folder is None and not is_weights:
        raise UserError(f"{name} is a corpus, and needs a folder: tfasc download {name} DIR")
    folder = folder or weights.folder()
    size = f"{source['gigabytes']} GB" if source["gigabytes"] >= 0.1 else f"{1000 * source['gigabytes']:.0f} MB"
    tell(f"{name} is {size}. Licence: {source['licence']}")
    with bar(quiet=False) as shown:
        task = shown.add_task(name)

        def tick(file: str, done: int, total: int) -> None:
            shown.update(task, description=file, completed=done, total=total or None)

        fetch(source, folder, tick, mirror)
    if not is_weights:
        tell(f"The corpus is in {folder}. You may delete {folder / ARCHIVES}.")
    elif folder == weights.folder():
        tell(f"The weights are in {folder}.")
    else:
        tell(f"The weights are in {folder}. To use them, set the variable TFASC_MODELS to that folder.")


@app.command()
def cache(
    store: Annotated[Path, typer.Argument(help="The feature store.")] = Path("tfrecords"),
    prune: Annotated[bool, typer.Option("--prune", help="Delete features. Training makes them again.")] = False,
    older_than: Annotated[float, typer.Option(metavar="DAYS", min=0, help="Only those unused for this long.")] = 0,
) -> None:
    """Show the feature store's size, or prune it."""
    from tfasc.data import store as features_store
    from tfasc.report import terminal

    entries = [entry for entry in features_store.entries(store) if entry.idle_days >= older_than]
    if prune:
        for entry in entries:
            features_store.prune(entry)
    print(terminal.store_contents(entries, "Deleted" if prune else f"{store} holds"))
