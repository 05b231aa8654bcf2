import contextlib
import functools
import json
import os
import random
import resource
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import yaml

import tfasc
from tests import stores
from tests.support import COMMAND, EVERYTHING, LDA, LSTM, MEMBERS, command, launch, noise, rows, stamps
from tfasc import runs
from tfasc.config.member import Member
from tfasc.models import network_training

CONFIG = {**EVERYTHING, "members": {"lstm": LSTM, "lda": LDA, "svm": MEMBERS["svm"]}, "fusions": {}, "deploy": "none"}


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def gone(processes):
    return not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in processes)


def unbroken(trained):
    return [row for row in rows(trained.out / "predictions.csv") if row["system"] in CONFIG["members"]]


@pytest.fixture
def arguments(corpus, tmp_path):
    (tmp_path / "c.yaml").write_text(yaml.safe_dump({**CONFIG, "feature_store": str(tmp_path / "store")}))
    return ["train", "--config", tmp_path / "c.yaml", "--data", corpus, "--workers", 1, "--out", tmp_path / "run"]


@pytest.fixture
def start():
    started = []

    def in_background(*words, **options):
        started.append(
            psutil.Popen(list(map(str, words)), stdout=subprocess.DEVNULL, start_new_session=True, **options)
        )
        return started[-1]

    yield in_background
    for process in started:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.slow
def test_after_kills_a_full_disk_and_a_dead_worker_the_predictions_are_an_unbroken_runs(
    arguments, start, trained, tmp_path
):
    run = tmp_path / "run"
    full = launch(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)))
    assert full.returncode == 2
    assert "Free some space" in full.stderr
    assert "Traceback" not in full.stderr

    driver = start(COMMAND, *arguments)
    wait_for(lambda: list(run.glob("work/*/share")))
    workers = driver.children()
    driver.kill()
    wait_for(lambda: gone(workers))
    shards = stamps(tmp_path / "store", "*/*.tfrecord")

    shutil.rmtree(run / "work")
    driver = start(COMMAND, *arguments)
    wait_for(lambda: list(run.glob("work/*/share")))
    max(driver.children(), key=lambda process: process.memory_info().rss).kill()
    assert driver.wait(120) == 0
    assert rows(run / "predictions.csv") == unbroken(trained)
    assert stamps(tmp_path / "store", "*/*.tfrecord") == shards


@pytest.mark.slow
def test_a_second_process_is_refused_and_ctrl_c_stops_every_worker(arguments, start, tmp_path):
    in_foreground = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A background job ignores it.
    driver = start(
        COMMAND, *arguments, "--set=epochs=100000", stderr=subprocess.PIPE, text=True, preexec_fn=in_foreground
    )
    wait_for(lambda: list(tmp_path.glob("run/work/*/share")))
    second = command(*arguments)
    assert second.returncode == 2
    assert "Another process is working on" in second.stderr
    workers = driver.children()
    os.killpg(driver.pid, signal.SIGINT)
    assert driver.wait(30) == 130
    wait_for(lambda: gone(workers), 30)
    assert "Traceback" not in driver.stderr.read()


@pytest.mark.slow
def test_two_runs_share_a_store_and_rebuild_its_damaged_shards(arguments, start, trained, tmp_path):
    linear = ["--set", "members.lstm=null"]
    expected = [row for row in unbroken(trained) if row["system"] != "lstm"]
    for driver in [start(COMMAND, *arguments[:-1], tmp_path / name, *linear) for name in "ab"]:
        assert driver.wait(120) == 0
    whole = {path: path.read_bytes() for path in tmp_path.glob("store/*/*.tfrecord")}
    flipped, cut = (next(tmp_path.glob(f"store/{kind}*/*.tfrecord")) for kind in ("logmel", "wpte"))
    flipped.write_bytes(whole[flipped][:100] + b"\xff" * 8 + whole[flipped][108:])
    os.truncate(cut, 16 + int.from_bytes(whole[cut][:8], "little"))  # Exactly after its first record.
    assert command(*arguments, *linear).returncode == 0
    assert [rows(tmp_path / name / "predictions.csv") for name in ("a", "b", "run")] == [expected] * 3
    assert all(path.stat().st_size == len(content) for path, content in whole.items())

    (flipped.parent / "mine.txt").write_text("mine")
    assert "in 2 folder(s)" in command("cache", tmp_path / "store").stdout
    assert "in 0 folder(s)" in command("cache", tmp_path / "store", "--prune", "--older-than", 1).stdout
    command("cache", tmp_path / "store", "--prune")
    assert list(tmp_path.glob("store/*/*")) == [flipped.parent / "mine.txt"]


@pytest.mark.parametrize("mixed", [False, True])
def test_training_resumes_from_its_checkpoint_to_the_same_weights(tmp_path, monkeypatch, mixed):
    monkeypatch.setattr(network_training, "CHECKPOINT_SECONDS", 0)
    data = stores.training(noise((12, 40, 3)), [0, 1] * 6)
    member = Member.model_validate(LSTM).changed({"model.epochs": 4, "model.mixed_precision": mixed})
    checkpoint, seen = tmp_path / "checkpoint.npz", []

    def keep_second(history):
        if len(history) == 2:
            shutil.copy(checkpoint, tmp_path / "second.npz")

    whole = network_training.train(member, data, checkpoint, keep_second)[0].get_weights()
    network_training.train(member.changed({"model.units": 2}), data, None, None)  # As if in a new process.
    resumed, _, number_type = network_training.train(
        member, data, tmp_path / "second.npz", lambda history: seen.append(len(history))
    )
    assert number_type == ("float32 and bfloat16" if mixed else "float32")
    assert seen == [2, 3, 4]
    assert {layer.compute_dtype for layer in resumed.layers[1:]} == {"float32"}
    np.testing.assert_equal(resumed.get_weights(), whole)
    checkpoint.write_bytes(b"")
    np.testing.assert_equal(network_training.train(member, data, checkpoint, None)[0].get_weights(), whole)


def test_another_thread_that_draws_random_numbers_changes_no_weight():
    """As a Dask worker's heartbeat does."""
    data = stores.training(noise((12, 40, 3)), [0, 1] * 6)
    member = Member.model_validate(LSTM).changed({"model.epochs": 1})
    alone = network_training.train(member, data, None, None)[0].get_weights()
    network_training.train(member.changed({"model.units": 2}), data, None, None)  # As if in a new process.
    is_done = threading.Event()

    def draw():
        while not is_done.wait(0.001):
            random.sample(range(100), 10)

    threading.Thread(target=draw).start()
    try:
        disturbed = network_training.train(member, data, None, None)[0].get_weights()
    finally:
        is_done.set()
    np.testing.assert_equal(disturbed, alone)


def test_a_failed_training_leaves_the_earlier_model_usable(trained, train, tmp_path):
    run = shutil.copytree(trained.out, tmp_path / "run")
    with pytest.raises(tfasc.UserError, match="diverged"):
        train({"members": {"lstm": LSTM}}, run, overrides={"members.lstm.model.learning_rate": 1e30})
    assert runs.read_index(run) == runs.read_index(trained.out)
    assert tfasc.load(run).predict(noise(8000), 8000).label in trained.metrics["corpus"]["classes"]


def test_files_that_are_not_ours_are_never_replaced(train, tmp_path):
    (tmp_path / "config.yaml").write_text("mine")
    with pytest.raises(tfasc.UserError, match=r"config\.yaml exists"):
        train(CONFIG, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["config.yaml"]


def test_a_run_of_a_newer_format_is_refused(train, tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format": runs.FORMAT + 1}))
    for action in (tfasc.load, lambda run: train(CONFIG, run), lambda run: tfasc.export(run, run / "x")):
        with pytest.raises(tfasc.UserError, match="Upgrade tfasc"):
            action(tmp_path)


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_a_local_runs_results(arguments, start, trained, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    dask, address = Path(sys.executable).with_name("dask"), f"tcp://127.0.0.1:{port}"
    local = {"cwd": tmp_path, "stderr": subprocess.DEVNULL}
    options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    impatient = {**os.environ, "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1"}
    start(dask, "scheduler", "--port", port, *options, **local, env=impatient)
    # Dask would pause these for good, as soon as they have imported TensorFlow.
    small = ["--nthreads", 1, "--no-nanny", "--memory-limit", "400MB"]
    workers = [start(dask, "worker", address, *small, *options, **local) for _ in range(2)]
    from distributed import Client

    from tfasc.work import cluster

    (tmp_path / "earlier").mkdir()
    (tmp_path / "earlier/tfasc.py").write_text('__version__ = "0.2.0"')
    earlier = start(dask, "worker", address, *small, *options, **local, env={**os.environ, "PYTHONPATH": "earlier"})
    with Client(address, timeout=60) as client:
        client.wait_for_workers(3, 60)
        refusal = f"has tfasc 0.2.0, not {tfasc.__version__}"
        with pytest.raises(tfasc.UserError, match=refusal), cluster.connect(address, []):
            pass
        earlier.kill()
        wait_for(lambda: len(client.nthreads()) == 2)
    with (
        pytest.raises(tfasc.UserError, match=r"cannot see .*elsewhere"),
        cluster.connect(address, [tmp_path / "elsewhere"]),
    ):
        pass

    driver = start(COMMAND, *arguments, "--scheduler", address)
    busy = wait_for(lambda: [w for w in workers if any("tfevents" in file.path for file in w.open_files())])
    busy[0].kill()
    assert driver.wait(180) == 0
    assert rows(tmp_path / "run/predictions.csv") == unbroken(trained)
    assert not (tmp_path / "run/workers.log").exists()

    start(dask, "worker", address, *small, *options, **local)
    with pytest.raises(tfasc.UserError, match="One task killed 2 worker"), cluster.connect(address, []) as executor:
        executor.submit(os._exit, 1).result()
