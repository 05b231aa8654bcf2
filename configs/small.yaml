# For little devices: a .tflite file of under 1 MB. Seven small members share three cheap spectra at 16 kHz.
recorder: any
unknown: true
sample_rate: 16000
members:
  # Fine in time: how the bands move.
  texture:
    features: &quick
      kind: logmel
      frame_seconds: 0.008
      hop_seconds: 0.008
      bands: 24
      range_db: 60
      view: episodes
      episode_seconds: 2
      episode_hop_seconds: 1
      functionals: [mean, deviation, sweeps]
    <<: &kernel
      model: {kind: kernel, ridge: 1, centres: 250}
      landmarks: 300
  flutter:
    features: {<<: *quick, bands: 12, functionals: [deviation, modulation, change, shape, correlation]}
    <<: *kernel
  crackle:
    features: {<<: *quick, bands: 8, functionals: [mean, deviation, modulation, coherence]}
    <<: &lda
      model: {kind: lda, unit_scale: true}
      landmarks: 300
  # Fine in frequency: the shape of the spectrum.
  peaks:
    features: &fine {<<: *quick, frame_seconds: 0.064, hop_seconds: 0.064, bands: 128, functionals: [detail]}
    <<: *kernel
  outline:
    features: {<<: *fine, bands: 40, view: summary, functionals: [mean, max, deviation, change, contrast, shape]}
    <<: *lda
  # The low end: engines, ventilation and mains hum.
  tones:
    features: &slow {<<: *fine, frame_seconds: 0.256, hop_seconds: 0.128, high_hz: 750, decimate_to: 2000}
    <<: *kernel
  sub-bass:
    features: {<<: *slow, bands: 20, high_hz: 80, functionals: [mean, deviation, change]}
    <<: *kernel
fusions:
  fused: {rule: learned}
deploy: fused
