"""What the report's learning curve and map add to a cold training of `default`."""

from benchmarks.common import Row, Setup, seconds, tfasc_command
from tfasc import runs, runtime
from tfasc.config import loading
from tfasc.corpora.corpus import survey
from tfasc.experiment import planning
from tfasc.files import read_json

MAX_SHARE = 0.05


def run(setup: Setup) -> list[Row]:
    folder = setup.scratch / "report-run"
    store = f"--set=feature_store={setup.scratch / 'report-store'}"
    cold = seconds(tfasc_command, "train", "--data", setup.data, "--out", folder, store)

    runtime.confine(threads=1, gpu=None)  # As a worker is.
    from tfasc.report import embeddings, growth, similarity

    config = loading.load(folder / runs.CONFIG)
    corpus = survey(config)
    plan = planning.make(config, corpus, folder, *planning.hearings_of(config))
    sources = [plan.source(member.features, [None]) for member in config.members.values()]

    def curve_and_map() -> None:
        embedded = embeddings.read(sources, len(corpus.recordings))
        growth.curve(corpus, embedded, read_json(folder / runs.METRICS))
        similarity.dots(corpus, embedded)

    return [Row("The learning curve and the map, on one core", seconds(curve_and_map), target=MAX_SHARE * cold)]
