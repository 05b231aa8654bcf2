"""`default` and `best` beside the plain script that they must beat: YAMNet's mean embedding and logistic regression."""

import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr

import tfasc
from benchmarks.common import CORES, Row, Setup, isolated, processes
from tfasc.config import loading
from tfasc.corpora.corpus import survey
from tfasc.features import weights
from tfasc.files import csv_text

RATE, PATCH, HOP = 16_000, 15_600, 7_680
EMBEDDING_TENSOR = 115
EXAMPLES_PER_CLASS = (2, 5, 10, 20)
CONFIGS = ("default", "best")
SCRIPT = "YAMNet and logistic regression"


def _embeddings(paths: list[Path]) -> list[np.ndarray]:
    """By the makers' own int8 network, in patches that overlap by half as they publish it."""
    from ai_edge_litert.interpreter import Interpreter

    warnings.filterwarnings("ignore", ".*experimental_preserve_all_tensors")  # The embedding is no output of the file.
    network = Interpreter(str(weights.yamnet()), experimental_preserve_all_tensors=True)
    network.allocate_tensors()
    waveform = network.get_input_details()[0]["index"]
    scale, zero = network.get_tensor_details()[EMBEDDING_TENSOR]["quantization"]
    embeddings = []
    for path in paths:
        channels, rate = soundfile.read(path, dtype="float32", always_2d=True)
        samples = soxr.resample(channels.mean(axis=1), rate, RATE)
        samples = np.pad(samples, (0, max(PATCH - len(samples), 0)))
        patches = []
        for start in range(0, len(samples) - PATCH + 1, HOP):
            network.set_tensor(waveform, samples[start : start + PATCH])
            network.invoke()
            patches.append(network.get_tensor(EMBEDDING_TENSOR).ravel())
        embeddings.append(scale * (np.mean(patches, axis=0) - zero))
    return embeddings


def _corpus(data: Path) -> Any:
    return survey(loading.load("default", {"corpus": data}), remember=False)


def script(data: Path) -> tuple[float, float]:
    """Its accuracy on tfasc's folds, and its seconds once it has them."""
    corpus = _corpus(data)
    started = time.perf_counter()
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    paths = np.array([corpus.root / recording.file for recording in corpus.recordings])
    with processes(CORES) as pool:
        x = np.concatenate(list(pool.map(_embeddings, map(list, np.array_split(paths, CORES)))))
    accuracies = []
    for _, train, test in corpus.folds:
        model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        model.fit(x[train], corpus.labels[train])
        accuracies.append(model.score(x[test], corpus.labels[test]))
    return float(np.mean(accuracies)), time.perf_counter() - started


def run(setup: Setup) -> list[Row]:
    accuracy, theirs = isolated("benchmarks.pretrained:script", setup.data)
    rows = []
    for config in CONFIGS:
        started = time.perf_counter()
        cold = {"feature_store": setup.scratch / f"{config} store"}
        result = tfasc.run(config, setup.data, setup.scratch / f"{config} run", overrides=cold, quiet=True)
        rows.append(Row(f"{config}, from cold", time.perf_counter() - started, SCRIPT, theirs))
        rows.append(Row(f"{config}: error", 100 * (1 - result.accuracy), SCRIPT, 100 * (1 - accuracy), unit="%"))
    return rows


def _with_few_examples(corpus: Any, count: int, fold: int, path: Path) -> Path:
    """A manifest of one fold's test side, and a random few of each class from its training side."""
    _, train, test = corpus.folds[fold]
    shuffled = np.random.default_rng(fold).permutation(train)
    chosen = np.concatenate([shuffled[corpus.labels[shuffled] == label][:count] for label in np.unique(corpus.labels)])
    rows = [
        (corpus.root / corpus.recordings[number].file, corpus.recordings[number].label, corpus.groups[number], side)
        for side, numbers in (("train", chosen), ("test", test))
        for number in numbers
    ]
    path.write_text(csv_text([("file", "label", "group", "split"), *rows]))
    return path


def few(setup: Setup) -> list[Row]:
    """The mean error over the corpus's folds, or without --full its first two."""
    corpus = _corpus(setup.data)
    folds = range(len(corpus.folds) if setup.full else 2)
    quick = {"feature_store": setup.scratch / "store", "simulate": False, "deploy": "none"}
    rows = []
    for count in EXAMPLES_PER_CLASS:
        manifests = [_with_few_examples(corpus, count, fold, setup.scratch / f"{count}-{fold}.csv") for fold in folds]
        theirs = 100 - 100 * np.mean([isolated("benchmarks.pretrained:script", each)[0] for each in manifests])
        for config in CONFIGS:
            results = [tfasc.run(config, each, each.with_suffix(""), overrides=quick, quiet=True) for each in manifests]
            ours = 100 - 100 * np.mean([result.accuracy for result in results])
            rows.append(Row(f"{config}: error with {count} to a class", float(ours), SCRIPT, float(theirs), unit="%"))
    return rows
