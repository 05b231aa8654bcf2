"""Tasks, workers, the run folder, tuning and metrics. The driver imports no TensorFlow unless it tunes."""
