"""Settings of the features."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from tfasc.config.base import AsList, Positive, Problem, Seconds, Settings, Word

Functional = Literal[
    "max",
    "mean",
    "min",
    "bias",
    "deviation",
    "change",
    "contrast",
    "detail",
    "shape",
    "correlation",
    "modulation",
    "coherence",
    "sweeps",
]
Samples = Annotated[int, Field(ge=8, le=262_144)]
FrameSeconds = Annotated[float, Field(ge=0.001, le=2)]
MIN_SPECTRAL_STEPS = 24  # The modulation spectrum needs this many frames to fill its bands of rate.
SPECTRAL = {"modulation", "coherence", "sweeps"}
YAMNET_RATE, YAMNET_PATCH_SAMPLES, YAMNET_CONVOLUTIONS = 16_000, 15_600, 27
YAMNET_STEP_SAMPLES = 5120  # The stride of its last convolution, 0.32 s.
YAMNET_OVERLAP_SAMPLES = 240  # By which a frame of its spectrum outlasts its hop.
DECIMATED_BAND = 0.4  # The share of a lowered rate that the filter before it leaves untouched.
DEFAULT_FRAME_SAMPLES, DEFAULT_HOP_SAMPLES = 1024, 220
# The config.yaml of a run of format 1 can hold all these keys. Its lengths in seconds were the ones in force.
STORED_BY_FORMAT_1 = {"view", "episode_seconds", "functionals", "frame_samples", "hop_samples", "bands", "low_hz"}


class AudioFormat(NamedTuple):
    """What all the segments of a run have in common."""

    sample_rate: int
    segment_samples: int
    levelled: bool = False  # Whether each is brought to one level before its features are computed.

    @property
    def seconds(self) -> float:
        return self.segment_samples / self.sample_rate


class Features(Settings):
    kind: str
    view: Annotated[Literal["frames", "episodes", "summary"], Word] = "frames"
    episode_seconds: Seconds = 1.0
    episode_hop_seconds: Annotated[float, Field(ge=0.01, le=600)] = 0.5

    def __hash__(self) -> int:
        return hash(self.model_dump_json())  # A plugin's settings may hold lists.

    def samples_for(self, steps: int, rate: int) -> int:
        """The least audio that gives this many steps."""
        if self.view == "episodes":
            return round(self.episode_seconds * rate) + (steps - 1) * round(self.episode_hop_seconds * rate)
        return round(0.25 * rate)

    def front_end(self) -> dict[str, Any]:
        """The settings that views share: features that agree in these are computed from the same frames."""
        views = ("view", "episode_seconds", "episode_hop_seconds", "functionals")
        return {key: value for key, value in self.as_dict().items() if key not in views}


class Compare(Features):
    view: Annotated[Literal["episodes", "summary"], Word] = "summary"
    episode_seconds: Annotated[float, Field(ge=0.25, le=600)] = 1.0


class Framed(Features):
    """Features whose frames are computed in the graph, and summarised by our functionals."""

    functionals: Annotated[tuple[Annotated[Functional, Word], ...], AsList, Field(min_length=1)] = (
        "max",
        "mean",
        "min",
        "bias",
    )


class PluginFeatures(Framed):
    model_config = ConfigDict(extra="allow")


class Windowed(Framed):
    def framing(self, rate: int) -> tuple[int, int]:
        """The frame and the hop, in samples."""
        raise NotImplementedError

    def samples_for(self, steps: int, rate: int) -> int:
        frame, hop = self.framing(rate)
        spectral = bool(SPECTRAL & set(self.functionals))
        if self.view == "frames":
            return frame + (steps - 1) * hop
        if self.view == "summary":
            frames = MIN_SPECTRAL_STEPS if spectral else 2
            return frame + (frames - 1) * hop
        one_episode = frame + MIN_SPECTRAL_STEPS * hop if spectral else frame
        return max(super().samples_for(steps, rate), one_episode)


class Logmel(Windowed):
    # Each length is in samples, or in seconds, which suit a config that must work at any rate.
    frame_samples: Samples | None = None
    hop_samples: Samples | None = None
    frame_seconds: FrameSeconds | None = None
    hop_seconds: FrameSeconds | None = None
    bands: Annotated[int, Field(ge=1, le=1024)] = 64
    low_hz: Annotated[float, Field(ge=0)] = 0.0
    high_hz: Positive | None = None
    range_db: Positive | None = None
    equalise: bool = False
    decimate_to: Annotated[int, Field(ge=200)] | None = None

    def decimation(self, rate: int) -> int:
        """The largest power of two that leaves a rate of `decimate_to`."""
        if not self.decimate_to or rate < self.decimate_to:
            return 1
        return 1 << ((rate // self.decimate_to).bit_length() - 1)

    def framing(self, rate: int) -> tuple[int, int]:
        frame = self.frame_samples or DEFAULT_FRAME_SAMPLES
        if self.frame_seconds:
            frame = max(round(self.frame_seconds * rate), 8)
        hop = self.hop_samples or DEFAULT_HOP_SAMPLES
        if self.hop_seconds:
            hop = max(round(self.hop_seconds * rate), 1)
        factor = self.decimation(rate)
        return max(frame // factor, 8) * factor, max(hop // factor, 1) * factor

    @model_validator(mode="before")
    @classmethod
    def _one_unit_each(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = dict(data)
        is_stored = set(data) >= STORED_BY_FORMAT_1
        for length in ("frame", "hop"):
            if data.get(f"{length}_samples") and data.get(f"{length}_seconds"):
                if not is_stored:
                    raise Problem(f"{length}_samples", f"and {length}_seconds are both given. Remove one.")
                del data[f"{length}_samples"]
        return data

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.high_hz and self.low_hz >= self.high_hz:
            raise Problem("low_hz", "must be below high_hz.")
        if self.decimate_to and (self.high_hz or math.inf) > DECIMATED_BAND * self.decimate_to:
            raise Problem("decimate_to", f"needs a high_hz of at most {DECIMATED_BAND * self.decimate_to:g}.")
        return self


class Wpte(Windowed):
    wavelet: Annotated[str, Word] = "rbio3.3"
    depth: Annotated[int, Field(ge=1, le=10)] = 7
    frame_seconds: FrameSeconds = 0.04
    hop_seconds: FrameSeconds = 0.02

    def framing(self, rate: int) -> tuple[int, int]:
        frame = max(round(self.frame_seconds * rate), 2)
        hop = max(round(self.hop_seconds * rate), 1)
        return frame, hop

    @field_validator("wavelet")
    @classmethod
    def _known(cls, wavelet: str) -> str:
        import pywt

        if wavelet not in pywt.wavelist(kind="discrete"):
            raise ValueError(f"is {wavelet}, which is not a discrete wavelet of PyWavelets, such as db7 or sym4.")
        return wavelet


class Wef(Wpte):
    wavelet: Annotated[str, Word] = "db7"


class Yamnet(Windowed):
    layers: Annotated[tuple[Annotated[int, Field(ge=0, lt=YAMNET_CONVOLUTIONS)], ...], AsList, Field(min_length=1)] = (
        YAMNET_CONVOLUTIONS - 1,
    )
    hop_seconds: Annotated[float, Field(ge=0.01, le=0.96)] = 0.96
    level: bool = False
    root: bool = False
    one_pass: bool = False  # The convolutions run once over all the audio, and give a frame every 0.32 s.

    @model_validator(mode="after")
    def _one_hop(self) -> Self:
        if self.one_pass and self.hop_seconds != type(self).model_fields["hop_seconds"].default:
            raise Problem("hop_seconds", "is for patches. With `one_pass`, frames are 0.32 s apart. Remove it.")
        return self

    def framing(self, rate: int) -> tuple[int, int]:
        if self.one_pass:
            frame = YAMNET_STEP_SAMPLES + YAMNET_OVERLAP_SAMPLES
            return -(-frame * rate // YAMNET_RATE), YAMNET_STEP_SAMPLES * rate // YAMNET_RATE
        patch = -(-YAMNET_PATCH_SAMPLES * rate // YAMNET_RATE)
        return patch, round(self.hop_seconds * rate)

    def samples_for(self, steps: int, rate: int) -> int:
        """A summary can be of one patch, so that short recordings need not be repeated."""
        if self.view == "summary" and not SPECTRAL & set(self.functionals):
            return self.framing(rate)[0]
        return super().samples_for(steps, rate)

    @field_validator("hop_seconds")
    @classmethod
    def _whole_frames(cls, seconds: float) -> float:
        if abs(100 * seconds - round(100 * seconds)) > 1e-6:
            raise ValueError(f"is {seconds:g}, but must be a multiple of 0.01.")
        return seconds


class Savedmodel(Framed):
    path: str
    sample_rate: Annotated[int, Field(ge=1_000, le=384_000)]
    output: str | None = None
    signature: str | None = None
    level: bool = False

    @field_validator("path", mode="before")
    @classmethod
    def _absolute(cls, path: Any) -> Any:
        return str(Path(path).expanduser().absolute()) if isinstance(path, str | Path) else path


FEATURES: dict[str, Any] = {
    "logmel": Logmel,
    "wpte": Wpte,
    "wef": Wef,
    "compare": Compare,
    "yamnet": Yamnet,
    "savedmodel": Savedmodel,
}
