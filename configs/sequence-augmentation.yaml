# Table 1 of Zhang, Zhang and Wu (Interspeech 2018): an LSTM without and with sequence augmentation.
paper: sequence-augmentation
sample_rate: 22050
members:
  lstm: &lstm
    features: {kind: logmel, frame_samples: 1024, hop_samples: 220, bands: 64}
    model: {kind: lstm, units: 128, dense: [128, 128], dropout: 0.5, l2: 1e-4, learning_rate: 1e-3, epochs: 100}
    balance: false
  lstm-sa:
    <<: *lstm
    augment: {sequence: {length: 64, segmentation: random, concatenate: true}}
deploy: lstm-sa
