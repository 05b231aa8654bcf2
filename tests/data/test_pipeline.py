import subprocess
import sys

import numpy as np
import pytest

from tests import stores
from tests.support import ROOT
from tfasc.config.member import Member
from tfasc.data import pipeline

SEGMENTS, STEPS, CLIP = 24, 48, 16
CLIPS = SEGMENTS * 5


@pytest.fixture(params=[1e9, 4000], ids=["cached", "streamed"])
def data(request, tmp_path):
    """Each frame holds its segment and its step, and the classes come in runs, as in a corpus's folders."""
    values = np.stack(np.meshgrid(range(SEGMENTS), range(STEPS), indexing="ij"), axis=2).astype(np.float32)
    reader = stores.shard_reader(tmp_path, values, memory=request.param, per_shard=2)
    found = stores.training(reader, np.arange(SEGMENTS) // 4)
    assert bool(found.reader.cached) == (request.param == 1e9)
    return found


def epoch(data, number=0, clip=CLIP, **sequence):
    """The segment [clips], the steps [clips, length] and the target of each clip in an epoch."""
    model = {"kind": "lstm", "clip_steps": clip, "batch_size": 32}
    member = Member.model_validate({"features": "logmel", "model": model, "augment": {"sequence": sequence or None}})
    feed = pipeline.batches(data, member, range(number, number + 1))
    batches = list(feed.dataset.as_numpy_iterator())
    assert len(batches) == feed.per_epoch
    clips, targets = map(np.concatenate, zip(*batches))
    frames = np.rint(clips / data.scale.factor + data.scale.mean).astype(int)[targets.any(axis=1)]
    assert (frames[:, :, 0] == frames[:, :1, 0]).all()
    return frames[:, 0, 0], frames[:, :, 1], targets[targets.any(axis=1)]


def test_an_epoch_visits_every_clip_once_with_its_label(data):
    segments, steps, targets = epoch(data)
    assert sorted(zip(segments, steps[:, 0])) == [(s, t) for s in range(SEGMENTS) for t in range(0, 33, 8)]
    assert (np.diff(steps) == 1).all()
    np.testing.assert_array_equal(targets, np.eye(6)[segments // 4])


def test_a_batch_mixes_recordings_and_classes(data):
    first = epoch(data)[0][:32]
    assert len(set(first)) >= 8
    assert len(set(first // 4)) >= 3


@pytest.mark.parametrize("length", [1, 4, 8])
def test_const_segmentation_keeps_every_frame_once(data, length):
    _, plain, _ = epoch(data)
    _, steps, _ = epoch(data, length=length, segmentation="const")
    np.testing.assert_array_equal(np.sort(steps), plain)
    assert (np.diff(steps.reshape(CLIPS, -1, length)) == 1).all()
    assert (steps != plain).any()


def test_const_segmentation_keeps_every_episode_once_when_the_length_does_not_divide_them(data):
    augment = {"sequence": {"length": 7, "segmentation": "const"}}
    member = Member.model_validate(
        {"features": {"kind": "wef", "view": "episodes"}, "model": "gru", "augment": augment}
    )
    clips, _ = next(pipeline.batches(data, member, range(1)).dataset.as_numpy_iterator())
    steps = np.rint(clips / data.scale.factor + data.scale.mean)[:, :, 1]
    assert (np.sort(steps) == np.arange(STEPS)).all()
    assert len(np.unique(steps, axis=0)) > 20


@pytest.mark.parametrize("concatenate", [True, False])
def test_random_segmentation_gives_runs_whose_starts_cover_the_clip(data, concatenate):
    _, plain, _ = epoch(data)
    _, steps, _ = epoch(data, length=4, concatenate=concatenate)
    runs = (steps - plain[:, :1]).reshape(CLIPS, 4 if concatenate else 1, 4)
    assert (np.diff(runs) == 1).all()
    assert set(runs[:, :, 0].ravel()) == set(range(CLIP - 4 + 1))


@pytest.mark.parametrize("segmentation", ["const", "random"])
def test_a_subsequence_as_long_as_the_clip_changes_nothing(data, segmentation):
    np.testing.assert_array_equal(epoch(data, length=CLIP, segmentation=segmentation)[1], epoch(data)[1])


def test_draws_differ_between_clips_and_epochs_and_repeat_for_one_epoch(data):
    first, again, second = (epoch(data, number, STEPS, length=4)[1] for number in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert len(np.unique(np.concatenate([first, second]), axis=0)) == 2 * SEGMENTS


def test_mixup_blends_clips_and_targets_alike():
    labels = np.arange(32) % 4
    data = stores.training(np.eye(4, dtype="f")[labels, None], labels)
    features = {"kind": "wef", "view": "summary"}
    member = Member.model_validate({"features": features, "model": "gru", "augment": {"mixup": 1}})
    clips, targets = next(pipeline.batches(data, member, range(1)).dataset.as_numpy_iterator())
    np.testing.assert_allclose(clips[:, 0] / data.scale.factor + data.scale.mean, targets, atol=1e-5)
    assert (targets.max(axis=1) < 0.9).any()


def test_one_long_recording_does_not_outweigh_its_class():
    owners = [0] * 40 + [1, 2, 3, 4]
    data = stores.training(np.random.default_rng(0).random((44, 1, 2)), [0, 0, 0, 0, 1], owners, balance=True)
    np.testing.assert_allclose(np.bincount(owners, data.weights) / 44, [1 / 8, 1 / 8, 1 / 8, 1 / 8, 1 / 2])


@pytest.mark.slow
def test_batches_are_prefetched_to_the_given_device():
    script = """
import numpy as np, tensorflow as tf
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2)
from tests import stores
from tfasc.config.member import Member
from tfasc.data.pipeline import batches
data = stores.training(np.random.rand(8, 128, 2), [0, 1] * 4)
member = Member.model_validate({"features": "logmel", "model": "lstm"})
print(next(iter(batches(data, member, range(1), "/device:CPU:1").dataset))[0].device)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=ROOT)
    assert done.stdout.strip().endswith("CPU:1"), done.stderr
