"""python -m benchmarks [NAME...] [--data TUT_FOLDER] [--full] [--hours H]"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import Row, Setup, generate, isolated
from tfasc.report.tables import markdown

USUAL = {
    "features": "benchmarks.features:run",
    "pipeline": "benchmarks.pipeline:run",
    "svm": "benchmarks.svm:run",
    "lstm": "benchmarks.networks:lstm",
    "gru": "benchmarks.networks:gru",
    "wide-gru": "benchmarks.networks:wide_gru",
    "release": "benchmarks.release:run",
    "devices": "benchmarks.devices:run",
    "fusion": "benchmarks.fusion:run",
    "commands": "benchmarks.commands:run",
}
ON_REQUEST = {
    "adapting": "benchmarks.adapting:run",
    "pretrained": "benchmarks.pretrained:run",
    "detecting": "benchmarks.detecting:run",
    "few": "benchmarks.pretrained:few",
    "report": "benchmarks.report:run",
    "serving": "benchmarks.serving:run",
    "review": "benchmarks.review:run",
    "review-pool": "benchmarks.review_pool:run",
    "stock": "benchmarks.stock:run",
    "inputs": "benchmarks.inputs:run",
    "scale": "benchmarks.scale:run",
    "cluster": "benchmarks.scale:cluster",
    "many": "benchmarks.scale:many",
    "tuning": "benchmarks.scale:tuning",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"Any of {', '.join(USUAL | ON_REQUEST)}.")
    parser.add_argument("--data", type=Path, help="A corpus of 10 s recordings. By default 480 are generated.")
    parser.add_argument("--full", action="store_true", help="Longer trainings, and whole corpora.")
    parser.add_argument("--hours", type=float, default=6, help="Of the audio for `detecting`. By default 6.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        data = options.data or generate(Path(scratch, "corpus"), 480)
        setup = Setup(data, Path(scratch), options.full, options.hours)
        print(markdown([["work", "tfasc", "peer", "its time", "ratio", "target"]]), end="", flush=True)
        for name in options.names or USUAL:
            rows: list[Row] = isolated((USUAL | ON_REQUEST)[name], setup)
            print(markdown([["-"] * 6, *(row.cells() for row in rows)]).split("\n", 2)[2], end="", flush=True)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error}\n{error.stderr}")
