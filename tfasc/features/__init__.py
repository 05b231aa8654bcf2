"""From a waveform to [steps, dims]."""
