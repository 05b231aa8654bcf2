"""The report of a run, as a worker writes it."""

from pathlib import Path

from tfasc.config.run import Config
from tfasc.corpora.corpus import Corpus
from tfasc.experiment.results import Results
from tfasc.files import write_text
from tfasc.report import board, page


def write(run: Path, config: Config, corpus: Corpus, results: Results) -> None:
    write_text(run / "report.html", page.html(config, corpus, results))
    board.write(run / "tensorboard", results.metrics)
