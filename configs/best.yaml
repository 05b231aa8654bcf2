# The most accurate: the members of `default`, more views, wavelets and a small CNN.
members:
  # Fine in frequency: the shape of the spectrum, and how it moves.
  spectrum:
    features: &fine
      kind: logmel
      frame_seconds: 0.09
      hop_seconds: 0.025
      bands: 128
      range_db: 60
      view: episodes
      episode_seconds: 2
      episode_hop_seconds: 1
      functionals: [mean, deviation, change, contrast]
    model: kernel
  sweeps:
    features: {<<: *fine, functionals: &sweeps [mean, deviation, sweeps]}
    model: kernel
  # Movement alone, in the range of voices and animals.
  voice:
    features:
      {<<: *fine, frame_seconds: 0.04, hop_seconds: 0.01, bands: 64, low_hz: 200, high_hz: 4000, functionals: [deviation, sweeps]}
    model: kernel
  # Over a whole segment: the texture of events.
  texture:
    features: {<<: *fine, frame_seconds: 0.023, hop_seconds: 0.01, bands: 64, view: summary, functionals: *sweeps}
    model: lda
  fine-texture:
    features: {<<: *fine, view: summary, functionals: *sweeps}
    model: kernel
  # Fine in time: roughness, and which bands move together.
  flutter:
    features: &fast
      <<: *fine
      frame_seconds: 0.0055
      hop_seconds: 0.003
      bands: 16
      functionals: [mean, deviation, modulation, coherence]
    model: kernel
  crackle:
    features: {<<: *fast, frame_seconds: 0.0028, hop_seconds: 0.0015, bands: 8}
    model: kernel
  # Long frames at the low end: engines, ventilation and mains hum.
  rumble:
    features: &slow
      <<: *fine
      frame_seconds: 0.36
      hop_seconds: 0.1
      bands: 64
      high_hz: 300
      functionals: [mean, deviation, change]
    model: kernel
  sub-bass:
    features: {<<: *slow, bands: 24, high_hz: 80}
    model: kernel
  hum:
    features: {<<: *slow, bands: 256, high_hz: 1500, functionals: [mean, contrast]}
    model: kernel
  rumble-lda: {features: *slow, model: lda}
  # Movement at the two ends of the spectrum.
  bass-flutter:
    features: {<<: *fast, frame_seconds: 0.09, hop_seconds: 0.025, bands: 12, high_hz: 250}
    model: kernel
  hiss:
    features: {<<: *fast, frame_seconds: 0.0028, hop_seconds: 0.0015, bands: 8, low_hz: 2000}
    model: kernel
  wavelets:
    features: {kind: wef, view: episodes, episode_seconds: 2, episode_hop_seconds: 1, functionals: [mean, deviation, change]}
    model: lda
  cnn:
    features: {kind: logmel, frame_seconds: 0.04, hop_seconds: 0.02, bands: 64, range_db: 60}
    augment: {mixup: 0.3}
    model: {kind: cnn, filters: [16, 32, 64], clip_steps: 64, clip_hop: 24, epochs: 20, schedule: cosine}
fusions:
  fused: {rule: learned}
deploy: fused
