# The most accurate in minutes, on any corpus: five views of a log-mel spectrogram that err differently, fused.
members:
  # Fine in frequency: the shape of the spectrum, and how it moves.
  spectrum:
    features:
      <<:
        - &fine {kind: logmel, frame_seconds: 0.09, hop_seconds: 0.025, bands: 128, range_db: 60}
        - &episodes {view: episodes, episode_seconds: 2, episode_hop_seconds: 1}
      functionals: [mean, deviation, change, contrast]
    model: kernel
  sweeps:
    features: {<<: [*fine, *episodes], functionals: [mean, deviation, sweeps]}
    model: kernel
  # In between, over a whole segment: the texture of events.
  texture:
    features:
      {kind: logmel, frame_seconds: 0.023, hop_seconds: 0.01, bands: 64, range_db: 60, view: summary, functionals: [mean, deviation, sweeps]}
    model: lda
  # Fine in time: roughness, and which bands move together.
  flutter:
    features:
      {kind: logmel, frame_seconds: 0.0055, hop_seconds: 0.003, bands: 16, range_db: 60, <<: *episodes, functionals: [mean, deviation, modulation, coherence]}
    model: kernel
  crackle:
    features:
      {kind: logmel, frame_seconds: 0.0028, hop_seconds: 0.0015, bands: 8, range_db: 60, <<: *episodes, functionals: [mean, deviation, modulation, coherence]}
    model: kernel
fusions:
  fused: {rule: calibrated}
deploy: fused
