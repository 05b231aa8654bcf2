# A small LSTM, GRU and SVM and their fusion, on generated scenes.
corpus: demo
folds: 3
members:
  lstm:
    features: {kind: logmel, frame_seconds: 0.032, hop_seconds: 0.02, bands: 8}
    augment: {sequence: {length: 32}, mixup: 0.4}
    model: {kind: lstm, units: 32, dense: [], pooling: mean, clip_steps: 64, clip_hop: 8, learning_rate: 1e-2, epochs: 30}
  gru:
    features: {kind: wpte, view: episodes, depth: 5, episode_seconds: 0.5, episode_hop_seconds: 0.25, functionals: [mean, deviation, change]}
    model: {kind: gru, units: [32, 16], learning_rate: 5e-3, epochs: 30}
  svm:
    features: {kind: wpte, view: summary, depth: 5, functionals: [mean, deviation, change]}
    model: {kind: svm, C: 0.1}
fusions:
  fused: {rule: mean}
deploy: fused
