"""Fitting a trained model to another recorder, from its unlabelled audio."""
