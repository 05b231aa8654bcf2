"""The waveform-in SavedModel: building it, exporting it, and predicting with it here or on a server."""
