"""Listening to a run's doubtful labels and to new audio, and the manifest that the decisions make."""
