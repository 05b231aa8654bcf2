"""What the files and folders of a run are called."""

INDEX = "run.json"
CONFIG, METRICS, PREDICTIONS, REPORT = "config.yaml", "metrics.json", "predictions.csv", "report.html"
MARKDOWN, LATEX = "results.md", "results.tex"
RESULTS = (CONFIG, METRICS, PREDICTIONS, REPORT, MARKDOWN, LATEX)
EARLIER, RECORDS = "earlier", "records"
FOLDERS = ("conditions", "fits", "fusions", "models", "searches", "tensorboard", "work", EARLIER, RECORDS)
LOG = "workers.log"
BEST = "best.yaml"
REVIEW, REVIEW_MANIFEST, REVIEW_DECISIONS = "review", "manifest.csv", "decisions.jsonl"
RECORDINGS = "recordings.json"  # In a record.
