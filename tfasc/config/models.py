"""Settings of the models."""

from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from tfasc.config.base import AsList, Count, Positive, Problem, Settings, Share, Width, Word

Widths = Annotated[tuple[Width, ...], AsList, Field(max_length=16)]


class ModelSettings(Settings):
    kind: str


class Network(ModelSettings):
    epochs: Count = 50
    batch_size: Width = 64
    learning_rate: Positive = 1e-3
    schedule: Annotated[Literal["constant", "cosine"], Word] = "constant"
    clip_steps: Count | None = None  # 128 on frames; the whole sequence on episodes.
    clip_hop: Count | None = None  # Half a clip.
    mixed_precision: Annotated[Literal[True, False, "auto"], Word] = "auto"


class Recurrent(Network):
    units: Annotated[Widths, Field(min_length=1)]
    layers: Annotated[int, Field(ge=1, le=16)] = 1  # How many times `units` is repeated.
    dropout: Share = 0.0
    l2: Annotated[float, Field(ge=0)] = 0.0
    pooling: Annotated[Literal["last", "mean"], Word] = "last"


class Lstm(Recurrent):
    units: Annotated[Widths, Field(min_length=1)] = (128,)
    dense: Widths = (128, 128)
    dropout: Share = 0.5
    l2: Annotated[float, Field(ge=0)] = 1e-4
    epochs: Count = 100


class Gru(Recurrent):
    units: Annotated[Widths, Field(min_length=1)] = (120, 60)
    dropout: Share = 0.1
    learning_rate: Positive = 2e-4
    batch_size: Width = 32
    reset_after: bool = True


class Cnn(Network):
    filters: Annotated[Widths, Field(min_length=1)] = (32, 64, 96)
    dropout: Share = 0.2
    learning_rate: Positive = 3e-3
    batch_size: Width = 32


class PluginNetwork(Network):
    model_config = ConfigDict(extra="allow")


class Svm(ModelSettings):
    C: Annotated[tuple[Positive, ...], AsList, Field(min_length=1, max_length=64)] = (0.1,)

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len(set(self.C)) < len(self.C):
            raise Problem("C", "lists a value twice.")
        return self


class Lda(ModelSettings):
    shrinkage: Annotated[float, Field(gt=0, le=1)] = 0.1
    unit_scale: bool = False


class Kernel(ModelSettings):
    ridge: Positive = 0.1
    gamma: Positive = 0.5
    centres: Width = 2000


MODELS: dict[str, Any] = {"lstm": Lstm, "gru": Gru, "cnn": Cnn, "svm": Svm, "lda": Lda, "kernel": Kernel}
