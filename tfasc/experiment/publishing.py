"""The end of training: the deployed model, the report and, last, the run's index."""

import shutil

from tfasc import runs
from tfasc.config import loading
from tfasc.experiment import planning, results
from tfasc.experiment.fits import Trainer
from tfasc.experiment.systems import Folders, sides
from tfasc.exporting import blueprint
from tfasc.features import compare
from tfasc.files import atomic, fingerprint, library_versions, read_json, write_json, write_text
from tfasc.report import tables
from tfasc.work.scheduling import Task


def _keep_earlier(trainer: Trainer, earlier: str | None, key: str) -> None:
    """The fits of another config stay in the run. This keeps the config, results and index that go with them."""
    if earlier and earlier != key and not (kept := trainer.run / "earlier" / runs.slug(earlier)).exists():
        with atomic(kept) as partial:
            partial.mkdir()
            for name in (runs.INDEX, "config.yaml", "metrics.json", "predictions.csv"):
                if (trainer.run / name).exists():
                    shutil.copy(trainer.run / name, partial)


def publish(trainer: Trainer, folders: Folders, tuning: dict) -> dict:
    """Returns what metrics.json holds. A run that is already as it should be is left untouched."""
    config, corpus, run = trainer.config, trainer.corpus, trainer.run
    plan = blueprint.plan(trainer, folders, config.deployed) if config.deployed else None
    stored = {
        name: {side.name: folders[name, side].relative_to(run).as_posix() for side in sides(trainer, name)}
        for name in config.systems
    }
    key = fingerprint(
        stored, config.plain(), config.systems, corpus.recordings, corpus.notes, library_versions()["tfasc"]
    )
    whole = all((run / name).exists() for name in runs.RESULTS) and (plan is None or plan.folder.exists())
    index = runs.read_index(run)
    if whole and index.get("key") == key and not index.get("publishing"):
        return read_json(run / "metrics.json")

    _keep_earlier(trainer, index.get("key"), key)
    by_fold = {name: [folders[name, side] for side in trainer.folds] for name in config.systems}
    found = results.gather(config, corpus, trainer.audio, by_fold, tuning)
    found.metrics["licences"] = [compare.LICENCE] if planning.uses_compare(config) else []
    # Until the new index is written, the files beside the old one may be of either config.
    runs.write_index(run, {**index, "publishing": True})
    tasks = [Task("tfasc.exporting.graph:build", (plan,), 4)] if plan and not plan.folder.exists() else []
    tasks.append(Task("tfasc.report.writing:write", (run, config, corpus, found), 3))
    trainer.scheduler.progress.expect(sum(task.cost for task in tasks))
    trainer.scheduler.run("Writing the model and the report", tasks)

    files = sorted(trainer.scheduler.plugins)
    command = "tfasc train --config config.yaml" + "".join(f" --plugin {path.name}" for path in files)
    write_text(run / "config.yaml", loading.dump(config, f"This run's resolved config. To repeat it: {command}"))
    write_json(run / "metrics.json", found.metrics)
    write_text(run / "predictions.csv", results.predictions_csv(corpus, found.predictions))
    table = tables.results(found.metrics)
    write_text(run / "results.md", tables.markdown(table))
    write_text(run / "results.tex", tables.latex(table))
    deployed = plan and {
        "system": config.deployed,
        "model": plan.folder.relative_to(run).as_posix(),
        "parameters": blueprint.parameters(plan),
        "licences": [compare.LICENCE] if any(features.kind == "compare" for features, _ in plan.members) else [],
        **{name: found.metrics[name] for name in ("corpus", "optimistic")},
        **{name: found.metrics["systems"][config.deployed][name] for name in ("accuracy", "interval")},
    }
    runs.write_index(run, {"key": key, "classes": corpus.classes, "systems": stored, "deployed": deployed})
    return found.metrics
