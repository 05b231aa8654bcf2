"""Building a deployed model: a static core from one segment to its answer; the SavedModel and LiteRT around it."""
