"""The commands that score trained models."""

import json
from typing import Annotated

import typer

import tfasc
from tfasc.cli.options import Json, Model, Set, overrides
from tfasc.errors import refuse


def evaluate(
    model: Model, data: Annotated[str, typer.Option(metavar="DIR")], as_json: Json = False, assignments: Set = None
) -> None:
    """Score a trained model on another labelled corpus. Its settings are conditions and between, as in training."""
    from tfasc.report import terminal

    settings = overrides(assignments)
    refuse(
        f"{key} is not a setting of evaluate. Use conditions or between."
        for key in settings.keys() - {"conditions", "between"}
    )
    scores = tfasc.evaluate(model, data, **settings)
    print(json.dumps(scores) if as_json else terminal.evaluation(scores))
