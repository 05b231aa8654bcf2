# A search around the LSTM of Zhang, Zhang and Wu (Interspeech 2018).
sample_rate: 22050
members:
  lstm-sa:
    features: {kind: logmel}
    augment: {sequence: {length: 64}}
    model: {kind: lstm, epochs: 100}
    tune:
      algorithm: hyperband
      trials: 70
      splits: 1
      space:
        model.units: [64, 128, 256]
        model.layers: [1, 2]
        model.dropout: [0, 0.25, 0.5]
        model.learning_rate: {min: 3e-4, max: 3e-3, log: true}
        augment.sequence.length: [16, 32, 64, 128]
        augment.sequence.segmentation: [const, random]
