"""Every member that a config may train, and how much audio those need."""

from collections.abc import Iterator

from tfasc.config.member import Member
from tfasc.config.run import Config


def candidates(config: Config) -> Iterator[tuple[str, Member]]:
    """Every member that may be trained, with tuned ones at each corner of their space."""
    for name, variant in config.variants.items():
        yield name, variant.member
        if variant.member.tune:
            for key, value in variant.member.tune.corners():
                yield name, variant.member.changed({key: value})


def _samples_needed(member: Member, rate: int) -> int:
    steps = member.clip_steps or (member.sequence.length if member.sequence else 1)
    return member.features.samples_for(steps, rate)


def segment_samples(config: Config, rate: int) -> dict[str, int]:
    """By system, the shortest segment that will do."""
    needs: dict[str, int] = {}
    for name, member in candidates(config):
        needs[name] = max(needs.get(name, 0), _samples_needed(member, rate))
    return needs
