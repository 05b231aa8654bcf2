"""Using a deployed model, here or on a server. TensorFlow is imported only to open a SavedModel."""
