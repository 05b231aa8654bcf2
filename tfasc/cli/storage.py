"""The commands that write, fetch or delete files: exports, features, downloads and the store."""

from pathlib import Path
from typing import Annotated, Any

import typer

import tfasc
from tfasc.cli.options import Plugin, Set, overrides
from tfasc.errors import UserError, printable, tell


def export(
    run: str,
    destination: Annotated[str, typer.Argument(metavar="DIR_OR_FILE.tflite")],
    force: Annotated[bool, typer.Option("--force", help="Even if the classes or the sample rate change.")] = False,
    plugin: Plugin = None,
) -> None:
    """Write a run's deployed model as one .tflite file, or as the next version in DIR for TF Serving."""
    print(printable(tfasc.export(run, destination, force, plugins=plugin or ())))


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
    from tfasc.api.features import extract_to_file

    settings: dict[str, Any] = {"kind": kind, "view": view} if view else {"kind": kind}
    settings |= overrides(assignments)
    steps, dimensions = extract_to_file(file, sample_rate, settings, out)
    if names:
        print("\n".join(dimensions))
    tell(f"Wrote {steps:,} steps of {len(dimensions):,} values to {out}.")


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
