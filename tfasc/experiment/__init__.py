"""Planning an experiment, and seeing that its fits exist. The driver imports no TensorFlow unless it tunes."""
