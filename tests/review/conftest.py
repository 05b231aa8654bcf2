import shutil

import pytest
from filelock import FileLock

from tests import support
from tests.review.reviews import CONFIG, WRONG


@pytest.fixture(scope="session")
def mislabelled(common, corpus, train):
    """A run on the first three places, with the labels in WRONG. Read only."""
    with FileLock(common / "mislabelled.lock"):
        table = [
            {"file": corpus / row["file"], "label": WRONG.get(row["file"], row["label"]), "group": row["group"]}
            for row in support.rows(corpus / "manifest.csv")
            if row["split"] == "train"
        ]
        manifest = common / "mislabelled.csv"
        if not manifest.exists():
            support.write_rows(manifest, table)
        return train(CONFIG, common / "mislabelled", data=manifest).out


@pytest.fixture
def run(mislabelled, tmp_path):
    return shutil.copytree(mislabelled, tmp_path / "run")
