"""Check that a running server answers as its export does: python smoke_test.py EXPORT [grpc://HOST:PORT/NAME]"""

import sys

import numpy as np

import tfasc


def main(export: str, url: str = "grpc://localhost:8500/scenes") -> None:
    served, local = tfasc.load(url), tfasc.load(export)
    if served.classes != local.classes:
        sys.exit(f"The server has other classes than {export}.")
    rng = np.random.default_rng(0)
    for segments in (0.4, 1, 2.5):
        samples = 0.05 * rng.standard_normal(round(segments * local.segment_samples))
        theirs, ours = (model.predict(samples, local.sample_rate).probabilities for model in (served, local))
        gap = max(abs(theirs[name] - ours[name]) for name in ours)
        if not gap <= 1e-4:
            sys.exit(f"On {segments} segments the server is off by {gap:.2g}. Is it serving the newest version?")
    print(f"{url} answers as {export} does.")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except tfasc.UserError as error:
        sys.exit(f"error: {error}")
