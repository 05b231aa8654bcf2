import os
import shutil
from contextlib import nullcontext
from pathlib import Path

import pytest
from filelock import FileLock

import tfasc
from tests import support
from tfasc.corpora import demo
from tfasc.runtime import collect_rarely, confine

collect_rarely()
confine(threads=1, gpu=None)  # As a worker is, so that this process gives a worker's results.


@pytest.fixture(scope="session")
def common(tmp_path_factory):
    """A folder for what all the test processes share."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(scope="session")
def corpus(common):
    """72 generated recordings of 1 s in six classes, with groups and one given split. Read only."""
    folder = common / "scenes"
    with FileLock(common / "scenes.lock"):
        if not folder.exists():
            demo.write(folder, places=4, seconds=1)
            table = support.rows(folder / "manifest.csv")
            split = [{**row, "split": "test" if row["group"].endswith("-3") else "train"} for row in table]
            support.write_rows(folder / "manifest.csv", split)
    return folder


@pytest.fixture
def own_corpus(corpus, tmp_path):
    return Path(shutil.copytree(corpus, tmp_path / "scenes"))


@pytest.fixture(scope="session")
def train(common, corpus):
    """`tfasc.run`. Unless `workers` is given, its tasks run in this process."""

    def run(config, out, data=corpus, **options):
        if isinstance(config, dict):
            config = {"feature_store": str(common / "store"), **config}
        with nullcontext() if "workers" in options else support.tasks_in_this_process():
            return tfasc.run(config, data, out, **{"workers": 1, "quiet": True, **options})

    return run


@pytest.fixture(scope="session")
def trained(common, train):
    """Every kind of member under every rule, with `calibrated` deployed. Read only."""
    with FileLock(common / "trained.lock"):
        return train(support.EVERYTHING, common / "trained")


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("TFASC_TEST_DATA", "/nonexistent"))
    if not folder.is_dir():
        pytest.skip("TFASC_TEST_DATA names no folder of real recordings")
    return folder
