# For any corpus and any recorder, in minutes: twelve views of a log-mel spectrogram that err differently, fused.
# Each frame just fits a power of two at 48 kHz, so that no common rate pads it to twice its size.
recorder: any
unknown: true
members:
  # Fine in frequency: the shape of the spectrum, and how it moves.
  sweeps:
    features: &fine
      kind: logmel
      frame_seconds: 0.085
      hop_seconds: 0.025
      bands: 128
      range_db: 60
      view: episodes
      episode_seconds: 2
      episode_hop_seconds: 1
      functionals: &sweeps [mean, deviation, sweeps]
    model: &kernel {kind: kernel, ridge: 1, centres: 1000}
  peaks:
    features: {<<: *fine, functionals: [detail]}
    model: *kernel
  # Movement alone, with the recorder's colour divided out.
  movement:
    features: {<<: *fine, equalise: true, functionals: [deviation, change, contrast, sweeps]}
    model: *kernel
  envelopes:
    features: {<<: *fine, bands: 16, equalise: true, functionals: [deviation, change, shape, correlation]}
    model: *kernel
  flutter:
    features:
      <<: *fine
      frame_seconds: 0.021
      hop_seconds: 0.01
      bands: 16
      equalise: true
      functionals: [deviation, modulation, coherence, change, shape, correlation]
    model: *kernel
  # Over a whole segment: the texture of events.
  texture:
    features: {<<: *fine, frame_seconds: 0.021, hop_seconds: 0.01, bands: 64, view: summary}
    model: {kind: lda, unit_scale: true}
  # Fine in time: roughness, and which bands move together.
  crackle:
    features: {<<: *fine, frame_seconds: 0.0026, hop_seconds: 0.0015, bands: 8, functionals: [mean, deviation, modulation, coherence]}
    model: *kernel
  # The low end: engines, ventilation and mains hum.
  bass-flutter:
    features: {<<: *fine, bands: 12, high_hz: 250, functionals: [deviation, modulation, coherence]}
    model: *kernel
  drone:
    features: &slow {<<: *fine, frame_seconds: 0.34, hop_seconds: 0.1, bands: 256, high_hz: 1500, decimate_to: 4000}
    model: *kernel
  hum:
    features: {<<: *slow, functionals: [mean, contrast]}
    model: *kernel
  tones:
    features: {<<: *slow, functionals: [detail]}
    model: *kernel
  sub-bass:
    features: {<<: *slow, bands: 24, high_hz: 80, functionals: [mean, deviation, change]}
    model: *kernel
fusions:
  fused: {rule: learned}
deploy: fused
