"""From a config to the listing of its corpus."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from tfasc.config.run import DEMO, Config
from tfasc.corpora import demo
from tfasc.corpora.listing import ListedFold, Listing, label_spelling
from tfasc.corpora.readers import labelling, layouts
from tfasc.errors import UserError


def _with_test_set(listing: Listing, test: Listing) -> Listing:
    """One fold: all of `listing` trains, and all of `test` tests. The test files keep their absolute paths."""
    spelling = {label_spelling(recording.label): recording.label for recording in listing.recordings}
    added = []
    for recording in test.recordings:
        file = (test.root / recording.file).absolute().as_posix()
        label = spelling.get(label_spelling(recording.label), recording.label)
        added.append(recording._replace(file=file, label=label))
    fold = ListedFold(
        name="test",
        train=[recording.id for recording in listing.recordings],
        test=[recording.id for recording in added],
    )
    return Listing(
        root=listing.root,
        layout=listing.layout,
        recordings=listing.recordings + added,
        folds=[fold],
        published=listing.published and test.published,
        findings=listing.findings + test.findings,
        places=listing.places | {new.id: test.places.get(old.id, "") for new, old in zip(added, test.recordings)},
        points=listing.points | {new.id for new, old in zip(added, test.recordings) if old.id in test.points},
        stated_task=listing.stated_task or test.stated_task,
        has_examples=listing.has_examples,
        has_label_lists=listing.has_label_lists or test.has_label_lists,
        between=listing.between,
    )


def read(
    path: Path,
    *,
    task: str | None = None,
    columns: Mapping[str, str | None] | None = None,
    channel: int | None = None,
    groups: str | None = None,
    between: str | None = None,
    mono_suffices: bool = False,
) -> Listing:
    """The settled listing of a corpus's folder or of a table. The arguments are the settings of those names.

    With `mono_suffices`, a mono file stands for any `channel`.
    """
    listing = layouts.read(path, groups, named=columns, task=task, channel=channel, mono_suffices=mono_suffices)
    return labelling.settle(listing, between, task)


def listing_of(config: Config) -> Listing:
    if config.corpus is None:
        raise UserError("No corpus is given. Pass --data DIR, or set `corpus` in the config.")
    store = Path(config.feature_store).expanduser()
    root = demo.generate(store) if config.corpus == DEMO else Path(config.corpus).expanduser()
    rows_of = partial(
        layouts.read,
        groups=config.groups,
        named=config.columns,
        task=config.task,
        channel=config.channel,
        mono_suffices=bool(config.unlabelled),
        expects_examples=bool(config.unlabelled),
    )
    listing = rows_of(root.absolute())
    if config.test_corpus:
        listing = _with_test_set(listing, rows_of(Path(config.test_corpus).expanduser()))
    return labelling.settle(listing, config.between, config.task)
