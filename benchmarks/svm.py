"""The search for C over 11 values and three inner splits, on 3,510 rows of 6,373 values, and the final fit."""

import numpy as np

from benchmarks.common import CORES, Row, Setup, in_turns
from tfasc.config.models import Svm
from tfasc.runtime import start_tensorflow

GRID = [10.0**exponent for exponent in range(-5, 6)]


def run(setup: Setup) -> list[Row]:
    start_tensorflow()
    from joblib.externals.loky import get_reusable_executor
    from sklearn.model_selection import GridSearchCV, PredefinedSplit
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    from tfasc.data.readers import ArrayReader
    from tfasc.data.training import Training
    from tfasc.models.svm import fit_svm
    from tfasc.scoring.targets import OneLabel

    rng, numbers = np.random.default_rng(0), np.arange(3510)
    labels, parts = numbers % 15, numbers // 15 % 3
    # Like real features: a few hundred correlated factors, in which the classes overlap.
    factors = rng.standard_normal((3510, 300)) + 0.2 * rng.standard_normal((15, 300))[labels]
    x = (factors @ rng.standard_normal((300, 6373)) / 25 + 0.7 * rng.standard_normal((3510, 6373))).astype("f")
    data = Training(ArrayReader(x[:, None]), OneLabel(labels, 15), parts, balance=False)
    spec = Svm(kind="svm", C=tuple(GRID))
    chosen = {}

    def ours() -> None:
        chosen["ours"] = float(fit_svm(spec, data).arrays["C"])

    def theirs() -> None:
        standardised = StandardScaler().fit_transform(x)
        gram = (standardised @ standardised.T).astype(np.float64)
        search = GridSearchCV(SVC(kernel="precomputed"), {"C": GRID}, cv=PredefinedSplit(parts), n_jobs=CORES)
        chosen["theirs"] = search.fit(gram, labels).best_params_["C"]

    times = in_turns(ours, theirs)
    get_reusable_executor().shutdown()  # Or this process would wait five minutes for its idle workers.
    assert chosen["ours"] == chosen["theirs"], chosen
    return [Row("search for C, 3,510 by 6,373", times[0], "GridSearchCV on a Gram matrix, all cores", times[1], 2)]
