"""tfasc as a scikit-learn estimator."""

from tfasc.estimator.classifier import Classifier

__all__ = ["Classifier"]
