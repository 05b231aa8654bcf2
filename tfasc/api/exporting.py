"""Writing a run's model for use elsewhere."""

from pathlib import Path

from tfasc.exporting import versions
from tfasc.files import Place


def export(run: Place, destination: Place, force: bool = False) -> Path:
    """Write a run's deployed model as the next version in `destination`, and return that version's folder.

    Without `force`, a model whose classes or sample rate differ from the last version's is refused.

    >>> tfasc.export("runs/mine", "serving/models/scenes").name
    '1'
    """
    return versions.export(Path(run).expanduser(), Path(destination).expanduser(), force)
