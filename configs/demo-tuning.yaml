# A small search, on generated scenes.
corpus: demo
folds: 2
members:
  gru:
    features: {kind: logmel, view: episodes, frame_seconds: 0.032, hop_seconds: 0.016, bands: 16, functionals: [mean, modulation]}
    model: {kind: gru, epochs: 10}
    tune:
      algorithm: bayesian
      trials: 6
      splits: 1
      space:
        model.units: [8, 32]
        model.learning_rate: {min: 3e-4, max: 3e-2, log: true}
