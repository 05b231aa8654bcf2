"""Building a deployed model: a static core from one segment to its answer, and the SavedModel around it."""
