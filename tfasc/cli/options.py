"""What the commands share."""

from typing import Annotated, Any

import typer

ConfigOption = Annotated[str, typer.Option(help="A YAML file, or the name of a shipped config.")]
Data = Annotated[str | None, typer.Option(metavar="DIR", help="The corpus, in any layout. Replaces the config's.")]
Out = Annotated[str | None, typer.Option(metavar="RUN", help="The run's folder. By default runs/CONFIG-CORPUS.")]
Set = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, by its dotted key.")
]
Workers = Annotated[int | None, typer.Option(min=1, help="How many cores to use. By default all.")]
Plugin = Annotated[list[str] | None, typer.Option(metavar="FILE", help="Python that registers kinds of your own.")]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="tcp://HOST:PORT", help="Send the tasks to this Dask scheduler.")
]
ModelArgument = Annotated[
    str, typer.Argument(help="A run, an export, a .tflite file, grpc://host:port/name or yamnet.")
]
AudioPaths = Annotated[list[str], typer.Argument(metavar="FILE_OR_DIR...", help="Or - alone, for audio on stdin.")]
StdinRate = Annotated[int | None, typer.Option(metavar="HZ", help="Of stdin, if it has no header.")]
StdinChannels = Annotated[int | None, typer.Option(help="With --sample-rate: how many there are. By default 1.")]
StdinEncoding = Annotated[
    str | None, typer.Option(help="With --sample-rate: u8, s16le (the default), s24le, s32le, f32le or f64le.")
]
Channel = Annotated[
    int | None, typer.Option(min=1, help="The one to hear. By default the model's own, or else all, mixed.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def overrides(assignments: list[str] | None) -> dict[str, Any]:
    from tfasc.config.loading import parse_overrides

    return parse_overrides(assignments or ())
