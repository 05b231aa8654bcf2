"""The settings of every kind, and loading them. Nothing here imports TensorFlow."""
