"""The commands that score trained models."""

import json
from typing import Annotated, Any

import typer

import tfasc
from tfasc.cli.options import Json, ModelArgument, Set, overrides
from tfasc.errors import refuse


def only_settings(assignments: list[str] | None, command: str, known: tuple[str, ...]) -> dict[str, Any]:
    """What --set gives a command that takes no config, with dotted keys unfolded."""
    from tfasc.config.dotted import assign

    settings: dict[str, Any] = {}
    for key, value in overrides(assignments).items():
        settings = assign(settings, key, value)
    choices = f"{', '.join(known[:-1])} or {known[-1]}"
    refuse(f"{key} is not a setting of {command}. Use {choices}." for key in settings if key not in known)
    return settings


def evaluate(
    model: ModelArgument,
    data: Annotated[str, typer.Option(metavar="DIR")],
    as_json: Json = False,
    assignments: Set = None,
    out: Annotated[str | None, typer.Option(metavar="FILE.csv", help="Write each recording's result here.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace --out if it exists.")] = False,
) -> None:
    """Score a trained model on another labelled corpus. It takes conditions, between, task, columns and channel."""
    from tfasc.report import terminal

    settings = only_settings(assignments, "evaluate", ("conditions", "between", "task", "columns", "channel"))
    scores = tfasc.evaluate(model, data, out=out, force=force, **settings)
    print(json.dumps(scores) if as_json else terminal.evaluation(scores))


def compare(
    a: Annotated[str, typer.Argument(help="A run, or a folder in its earlier/.")],
    b: Annotated[str | None, typer.Argument(help="Another. Without it, A is set against its last state.")] = None,
    as_json: Json = False,
) -> None:
    """Show how B differs from A, on the recordings that both tested."""
    from tfasc.report import comparing

    comparison = tfasc.compare(a, b)
    print(json.dumps(comparison) if as_json else comparing.page(comparison))
