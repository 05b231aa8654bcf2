"""The estimator: scikit-learn's interface around the stages of training, and around the model that they deploy."""

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from tfasc.api.exporting import export
from tfasc.config.features import AudioFormat
from tfasc.config.run import Config
from tfasc.corpora import clips
from tfasc.corpora.listing import Listing, Recording
from tfasc.corpora.readers import labelling, layouts
from tfasc.errors import UserError, refuse, suggest
from tfasc.estimator import labels, sounds
from tfasc.estimator.packed import PackedRun, scratch
from tfasc.experiment import deploying
from tfasc.exporting.blueprint import probe
from tfasc.files import Place
from tfasc.findings import Severity, messages
from tfasc.inference.model import Model
from tfasc.inference.predictions import Prediction
from tfasc.plugins import configure
from tfasc.recordings import TaskKind

LAYOUT = "given to tfasc.Classifier"
# What a config says of its corpus and of testing. The caller has the recordings, and does the testing.
NOT_USED: dict[str, Any] = {"corpus": None, "test_corpus": None, "between": None, "conditions": [], "baseline": None}


class UnknownParameter(UserError, ValueError):
    """scikit-learn expects a ValueError."""


def _listing(root: Path, files: list[str], y: labels.GivenLabels, groups: list[str | None], config: Config) -> Listing:
    """Files are put in the order in which a corpus has them, since the order settles ties in the inner splits."""
    task = TaskKind.SINGLE_LABEL if y.matrix_dtype is None else TaskKind.MULTI_LABEL
    if task == TaskKind.SINGLE_LABEL:
        recordings = [Recording(file, label, group) for file, (label,), group in zip(files, y.by_row, groups)]
    else:
        rows = [Recording(file, "", group, labels=names) for file, names, group in zip(files, y.by_row, groups)]
        recordings = labelling.stratified(rows)
    if all(Path(file).is_absolute() for file in files):
        recordings = labelling.in_order(recordings)
    listing = Listing(root, LAYOUT, recordings, task=task)
    if config.groups and not any(groups):
        layouts.regroup(listing, config.groups)
    return listing


class Classifier(ClassifierMixin, TransformerMixin, BaseEstimator):
    """A config's deployed system, as a scikit-learn estimator. `fit` trains it as `tfasc train` does, without folds.

    X is a list, array or Series of files or of waveforms, which may differ in length; or an array of
    [recordings, samples]. A waveform is [samples] or [samples, channels].

    Args:
        config: A shipped config's name, a YAML file, or the same as a dict.
        sample_rate: Of the waveforms in X. Files have their own.
        overrides: Settings to change, by their dotted keys. `set_params` takes such keys too.
        plugins: Python files that register kinds of your own.
        workers: How many cores a fit uses, or None for all.
        quiet: Whether to hide progress and notes.

    Attributes:
        classes_: The labels, in the order of the columns of `predict_proba`.
        model_: The model as `tfasc.load` gives it, for timelines. It knows the classes by their text.
        tuned_: For each member with a `tune` block, the values that its search chose.
        notes_: What was found in the recordings, such as groups and copies.

    >>> classifier = tfasc.Classifier("default", sample_rate=16000).fit(waveforms, labels, groups=places)
    >>> classifier.predict(others)
    array(['bus', 'park'], dtype='<U4')
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self,
        config: Place | Mapping[str, Any] = "default",
        sample_rate: int | None = None,
        *,
        overrides: Mapping[str, Any] | None = None,
        plugins: Iterable[Place] = (),
        workers: int | None = 1,
        quiet: bool = True,
    ) -> None:
        self.config = config
        self.sample_rate = sample_rate
        self.overrides = overrides
        self.plugins = plugins
        self.workers = workers
        self.quiet = quiet

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = True
        tags.input_tags.three_d_array = True
        tags.input_tags.string = True
        tags.classifier_tags.multi_label = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With `deep`, also each of the overrides, with __ for its dots."""
        parameters = super().get_params(deep)
        if not deep or not isinstance(self.overrides, Mapping):  # A parameter may be anything until it is used.
            return parameters
        return {key.replace(".", "__"): value for key, value in self.overrides.items()} | parameters

    def set_params(self, **params: Any) -> Self:
        """Any key but the constructor's is a setting, with dots or __ between its parts. It joins the overrides.

        >>> classifier.set_params(copies=1, members__texture__features__bands=32).overrides
        {'copies': 1, 'members.texture.features.bands': 32}
        """
        arguments = self.get_params(deep=False)
        settings = {key.replace("__", "."): value for key, value in params.items() if key not in arguments}
        for key in settings:
            section = key.partition(".")[0]
            if section not in Config.model_fields:
                advice = suggest(section, [*arguments, *Config.model_fields])
                raise UnknownParameter(f"{key} is neither a parameter of Classifier nor a setting. {advice}")
        super().set_params(**{key: value for key, value in params.items() if key in arguments})
        if settings:
            # Overrides apply in order, so a key that is set again goes last.
            earlier = {key: value for key, value in self._overrides().items() if key not in settings}
            self.overrides = earlier | settings
        return self

    def _overrides(self) -> Mapping[str, Any]:
        if not isinstance(self.overrides, Mapping | None):
            raise UserError(f"overrides is {self.overrides!r}. Give a dict of settings by their dotted keys.")
        return self.overrides or {}

    def _configured(self, feature_store: Path) -> Config:
        """The features are kept only where an override asks for that."""
        overrides = self._overrides()
        refuse(
            f"A Classifier does not use the setting {key}: it is given its recordings, and tests nothing. "
            "Remove it, or use tfasc.run."
            for key in overrides
            if key in NOT_USED
        )
        config = configure(self.config, None, {"feature_store": feature_store, **overrides, **NOT_USED}, self.plugins)
        if config.task == "events":
            raise UserError("A Classifier labels whole recordings, and this config finds events. Use tfasc.run.")
        return config

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train the deployed system on all of X. A reason to doubt the model is given as a warning.

        Args:
            X: The recordings.
            y: A label for each, of any type. For several labels, a matrix of 0 and 1, [recordings, classes].
            groups: Each one's source or place, which the inner splits keep whole. Without them, groups are sought.
        """
        recordings = sounds.read(X, self.sample_rate)
        targets = labels.read(y, len(recordings))
        group_names = labels.read_groups(groups, len(recordings))
        with scratch() as folder:
            config = self._configured(folder / "features")
            deploying.check(config, self.workers)
            files = sounds.as_files(recordings, self._rate, folder / "X")
            listing = _listing(folder / "X", files, targets, group_names, config)
            deployed = deploying.train(config, listing, folder / "run", self.workers, self.quiet)
            self._run = PackedRun(folder / "run", deployed.needed)
        self._class_names = targets.names
        self._matrix_dtype = targets.matrix_dtype
        self.classes_ = targets.classes
        self.tuned_ = deployed.tuned
        self.notes_ = [finding.message for finding in deployed.findings]
        for message in messages(deployed.findings, Severity.WARNING):
            if message != clips.FOR_CLIPS:  # Classifying clips is what an estimator is for.
                warnings.warn(message, stacklevel=2)
        return self

    @property
    def _rate(self) -> int:
        """Only arrays are read at it, and `sounds.read` refuses those without one."""
        return int(self.sample_rate or 0)

    @property
    def model_(self) -> Model:
        check_is_fitted(self)
        return self._run.model

    def _predictions(self, X: Any) -> list[Prediction]:
        model = self.model_
        predictions = list(model.predict_each(sounds.read(X, self.sample_rate), self._rate))
        refuse(f"X[{row}]: {each.error}" for row, each in enumerate(predictions) if each.error)
        return predictions

    def predict_proba(self, X: Any) -> np.ndarray:
        """[recordings, classes], in the order of `classes_`. With several labels, a row need not sum to 1."""
        predictions = self._predictions(X)
        # A column of y that was all zeros is no class of the model's.
        return np.array([[each.probabilities.get(name, 0.0) for name in self._class_names] for each in predictions])

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest of `classes_` for each recording, and never `unknown`. With several labels, a matrix like y."""
        check_is_fitted(self)
        if self._matrix_dtype is None:
            return self.classes_[self.predict_proba(X).argmax(axis=1)]
        present = [[name in each.labels for name in self._class_names] for each in self._predictions(X)]
        return np.array(present, self._matrix_dtype)

    def novelty(self, X: Any) -> np.ndarray:
        """[recordings]: over 0 for a sound unlike the training audio, which `tfasc predict` would call `unknown`.

        >>> classifier.novelty(["street.wav", "piano.wav"]) > 0
        array([False,  True])
        """
        predictions = self._predictions(X)
        if predictions[0].novelty is None:
            raise UserError("This model gives no novelty. That needs the setting `unknown: true`, and one label each.")
        return np.array([each.novelty for each in predictions])

    def transform(self, X: Any) -> np.ndarray:
        """[recordings, dims]: the embeddings that `Model.embed` gives, in which alike sounds lie close together."""
        model = self.model_
        return model.embed(sounds.read(X, self.sample_rate), self._rate)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """A name for each column of `transform`."""
        model = self.model_
        embedding = model.embed(probe(AudioFormat(model.sample_rate, model.segment_samples)), model.sample_rate)
        return np.array([f"embedding{number}" for number in range(len(embedding))], dtype=object)

    def export(self, destination: Place, force: bool = False) -> Path:
        """As `tfasc.export`: to a folder of versions for TF Serving, or to a .tflite file.

        >>> classifier.export("scenes.tflite").name
        'scenes.tflite'
        """
        check_is_fitted(self)
        with self._run.unpacked() as run:
            return export(run, destination, force, plugins=self.plugins)
