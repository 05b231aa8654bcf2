"""Training a model of events, from label tracks, examples and unlabelled audio alike."""
