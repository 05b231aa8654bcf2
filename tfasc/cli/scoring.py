"""The commands that score trained models."""

import json
from typing import Annotated

import typer

import tfasc
from tfasc.cli.options import Json, ModelArgument, Set, overrides
from tfasc.errors import refuse


def evaluate(
    model: ModelArgument,
    data: Annotated[str, typer.Option(metavar="DIR")],
    as_json: Json = False,
    assignments: Set = None,
    out: Annotated[str | None, typer.Option(metavar="FILE.csv", help="Write each recording's result here.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace --out if it exists.")] = False,
) -> None:
    """Score a trained model on another labelled corpus. Its settings are conditions and between, as in training."""
    from tfasc.report import terminal

    settings = overrides(assignments)
    refuse(
        f"{key} is not a setting of evaluate. Use conditions or between."
        for key in settings.keys() - {"conditions", "between"}
    )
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
