"""MODEL_CARD.md: what a model is, and what it was tested on."""

from typing import Any

from tfasc.report.tables import markdown_text, warnings

FILE = "MODEL_CARD.md"


def _accuracy(deployed: dict[str, Any]) -> str:
    if "figures" in deployed:
        return " ".join([*deployed["figures"], *warnings(deployed)])
    if "interval" not in deployed:
        unmeasured = "Not measured: it was fitted by tfasc.Classifier on all the recordings that it was given."
        return " ".join([unmeasured, *warnings(deployed)])
    low, high = deployed["interval"]
    folds = deployed["corpus"]["folds_note"]
    if "accuracy" in deployed:
        figure = f"{deployed['accuracy']:.1%}"
    else:
        precision = deployed["mean_average_precision"]
        figure = f"Several labels: a mean average precision of {precision:.1%}, and an F1 of {deployed['f1']:.1%}"
    sentences = [f"{figure} (95% interval {low:.1%} to {high:.1%}), on {folds}."]
    if deployed["optimistic"]:
        sentences.append("The settings were tuned on this corpus, so that is optimistic.")
    if deployed.get("has_test_set"):
        sentences.append("This is the model that was tested. It never trained on the test set.")
    else:
        sentences.append("This model was then refitted on all the recordings.")
    return " ".join([*sentences, *warnings(deployed)])


def _adapted(deployed: dict[str, Any]) -> dict[str, str]:
    adapted = deployed.get("adapted")
    if not adapted:
        return {}
    caveat = [] if adapted["trained"] else ["The figures above are from before `tfasc adapt`."]
    return {"Adapted to a recorder": " ".join([*caveat, *adapted["sentences"]])}


def text(deployed: dict[str, Any], facts: dict[str, Any]) -> str:
    """From the run's index and the model's own facts."""
    corpus = deployed["corpus"]
    classes = facts["classes"]
    if facts.get("decisions"):
        classes = [f"{name} (from {limit:g})" for name, limit in zip(classes, facts["decisions"]["thresholds"])]
    rows = {
        "Classes": ", ".join(classes),
        "Audio": f"{facts['sample_rate']} Hz, mono, in segments of {facts['segment_samples']} samples",
        "Corpus": f"{corpus['name']} ({corpus['layout']}): {corpus['recordings']:,} recordings",
        "Accuracy": _accuracy(deployed),
        "In the field": " ".join(deployed.get("in_the_field", ["It was tested on no other recorder."])),
        **_adapted(deployed),
        "Parameters": f"{deployed['parameters']:,}",
        "Licence": " ".join([*deployed["licences"], "The terms of the corpus may limit the model's use."]),
        "Made with": ", ".join(f"{name} {version}" for name, version in facts["libraries"].items()),
    }
    lines = [f"- **{name}:** {markdown_text(value)}" for name, value in rows.items()]
    return "\n".join([f"# {markdown_text(deployed['system'])}", "", *lines, ""])
