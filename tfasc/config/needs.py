"""Every member that a config may train, and how much audio those need."""

from collections.abc import Iterator

from tfasc.config.features import Logmel
from tfasc.config.member import Member
from tfasc.config.run import Config

MIN_WINDOW_FRAMES = 4


def candidates(config: Config) -> Iterator[tuple[str, Member]]:
    """Every member that may be trained, with tuned ones at each corner of their space."""
    for name, variant in config.variants.items():
        yield name, variant.member
        if variant.member.tune:
            for key, value in variant.member.tune.corners():
                yield name, variant.member.changed({key: value})


def _samples_needed(member: Member, rate: int, for_events: bool) -> int:
    steps = member.clip_steps or (member.sequence.length if member.sequence else 1)
    usual = member.features.samples_for(steps, rate)
    if for_events and steps == 1 and isinstance(member.features, Logmel):
        frame, hop = member.features.framing(rate)
        return min(usual, frame + (MIN_WINDOW_FRAMES - 1) * hop)
    return usual


def segment_samples(config: Config, rate: int, for_events: bool = False) -> dict[str, int]:
    """By system, the shortest segment that will do.

    Placing events in time matters more than whole episodes of log-mel, which then shrink to the segment.
    """
    needs: dict[str, int] = {}
    for name, member in candidates(config):
        needs[name] = max(needs.get(name, 0), _samples_needed(member, rate, for_events))
    return needs
