# For little devices: a .tflite file of under 1 MB. Six small members share three cheap spectra.
recorder: any
unknown: true
members:
  # The shape of the spectrum, and how it moves.
  sweeps:
    features: &middle
      kind: logmel
      frame_seconds: 0.021
      hop_seconds: 0.021
      bands: 64
      range_db: 60
      view: episodes
      episode_seconds: 2
      episode_hop_seconds: 1
      functionals: [mean, deviation, sweeps]
    <<: &lda
      model: {kind: lda, unit_scale: true}
      landmarks: 150
  # Movement alone, with the recorder's colour divided out.
  flutter:
    features: {<<: *middle, bands: 12, equalise: true, functionals: [deviation, modulation, change, shape, correlation]}
    <<: &kernel
      model: {kind: kernel, ridge: 1, centres: 250}
      landmarks: 150
  # Fine in time: roughness, and which bands move together.
  crackle:
    features: {<<: *middle, frame_seconds: 0.0026, hop_seconds: 0.0026, bands: 8, functionals: [mean, deviation, modulation, coherence]}
    <<: *lda
  # The low end: engines, ventilation and mains hum.
  hum:
    features: &slow {<<: *middle, frame_seconds: 0.256, hop_seconds: 0.1, bands: 96, high_hz: 750, decimate_to: 2000, functionals: [mean, contrast]}
    <<: *kernel
  tones:
    features: {<<: *slow, bands: 128, functionals: [detail]}
    <<: *kernel
  sub-bass:
    features: {<<: *slow, bands: 20, high_hz: 80, functionals: [mean, deviation, change]}
    <<: *kernel
fusions:
  fused: {rule: learned}
deploy: fused
