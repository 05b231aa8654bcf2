import hashlib
import pickle

import numpy as np
import pytest
import soundfile
import soxr

from tests.encoding import encode, write
from tests.support import noise, write_rows
from tfasc.config import loading
from tfasc.corpora import unheard
from tfasc.corpora.corpus import survey
from tfasc.corpora.groups import duplicates
from tfasc.corpora.readers import reading
from tfasc.corpora.trained_on import TrainedOn

RATE = 16_000
COPIERS = {
    "quiet.wav": lambda path, samples: write(path, samples / 10, RATE),
    "narrow.flac": lambda path, samples: write(path, soxr.resample(samples, RATE, 8000), 8000),
    "late.wav": lambda path, samples: write(path, np.pad(samples, (1105, 3000)), RATE),
    "a.mp3": lambda path, samples: write(path, samples, RATE),
    "a.ogg": lambda path, samples: write(path, samples, RATE),
    "a.aac": lambda path, samples: encode(path, samples, RATE, "aac", codec_rate=44_100),
    "a.webm": lambda path, samples: encode(path, samples, RATE, "libopus", codec_rate=48_000),
}


def surveyed(folder):
    return survey(loading.load("default", {"corpus": folder}), remember=False)


def originals(folder):
    """Two classes of clips, all cut from one steady hum in noise."""
    source = noise(16 * RATE) + 0.3 * np.sin(2 * np.pi * 440.3 * np.arange(16 * RATE) / RATE)
    clips = np.split(source, 16)
    return {write(folder / "ab"[number % 2] / f"{number}.wav", clip, RATE): clip for number, clip in enumerate(clips)}


def test_copies_are_one_recording_and_clips_of_a_steady_source_are_not(tmp_path):
    for (path, clip), (name, copier) in zip(originals(tmp_path).items(), COPIERS.items()):
        copier(path.with_name(f"{path.stem}x{name}"), clip)
    corpus = surveyed(tmp_path)
    numbers = [recording.file.split(".")[0].split("x")[0] for recording in corpus.recordings]
    assert len(set(zip(numbers, corpus.duplicates))) == len(set(corpus.duplicates)) == 16
    for fold in corpus.folds:
        assert not {numbers[index] for index in fold.train} & {numbers[index] for index in fold.test}


def test_a_copy_of_a_test_recording_is_left_out_of_a_given_training_side(tmp_path):
    clips = originals(tmp_path)
    paths = [*clips, write(tmp_path / "a/copy.mp3", clips[tmp_path / "a/0.wav"], RATE)]
    table = [
        {
            "file": f"{path.parent.name}/{path.name}",
            "label": path.parent.name,
            "split": "train" if number > 3 else "test",
        }
        for number, path in enumerate(paths)
    ]
    corpus = surveyed(write_rows(tmp_path / "manifest.csv", table))
    assert len(corpus.folds[0].train) == 12
    assert any("a/copy.mp3" in note and "left out" in note for note in map(str, corpus.findings))


def test_silences_and_clicks_are_not_copies_of_each_other(tmp_path):
    for number in range(4):
        write(tmp_path / f"silence/{number}.wav", np.zeros(1000 + number))
        write(tmp_path / f"click/{number}.wav", np.eye(1, 1000, number)[0] / 2)
    assert len(set(surveyed(tmp_path).duplicates)) == 8


def test_copies_are_found_among_many_recordings():
    rng = np.random.default_rng(0)
    bits = rng.random((5000, 512)) < 0.5
    bits[4000:] = bits[:1000] ^ (rng.random((1000, 512)) < 0.15)
    numbers = duplicates.by_sketch([row.tobytes() for row in np.packbits(bits, axis=1)])
    assert numbers.tolist() == [*range(4000), *range(1000)]


def left_out(model, data):
    selected = unheard.select(reading.read(data), ["a", "b", "c"], TrainedOn.load(model), lambda *_: None)
    return len(selected.left_out["trained_on"])


@pytest.fixture
def model(tmp_path):
    (tmp_path / "model/assets.extra").mkdir(parents=True)
    write(tmp_path / "new/b/fresh.wav", noise(RATE, 99), RATE)
    (tmp_path / "new/a").mkdir()
    return tmp_path / "model"


def test_a_model_knows_copies_of_its_training_audio(tmp_path, model):
    for clip, (name, copier) in zip(originals(tmp_path / "old").values(), COPIERS.items()):
        copier(tmp_path / "new/a" / name, clip)
    trained_on = TrainedOn.of(surveyed(tmp_path / "old"), np.arange(16))
    pickle.loads(pickle.dumps(trained_on)).save(model)
    assert left_out(model, tmp_path / "new") == len(COPIERS)


def test_a_model_without_sketches_knows_what_libsndfile_decoded(tmp_path, model):
    folder = tmp_path / "new/a"
    for seed, suffix in enumerate(["wav", "flac", "ogg", "mp3"]):
        write(folder / f"a.{suffix}", np.stack([noise(RATE, seed), noise(RATE, 10 + seed)], axis=1), RATE)
    write(folder / "opposite.wav", np.outer(noise(RATE, 5), [1, -1]), RATE, subtype="FLOAT")
    digests = []
    for path in folder.iterdir():
        with soundfile.SoundFile(path) as sound:
            left, right = sound.read(sound.frames, dtype="float32").T
        digests.append(hashlib.sha256(b"16000" + ((left + right) / 2).tobytes()).hexdigest()[:24])
    (model / "assets.extra/trained_on.txt").write_text("\n".join(digests))
    encode(folder / "memo.m4a", noise(RATE, 6), RATE, "aac")
    assert left_out(model, tmp_path / "new") == 5
