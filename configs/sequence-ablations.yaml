# Figure 3 and Table 2 of Zhang, Zhang and Wu (Interspeech 2018). A length of 128 is the plain LSTM.
paper: sequence-augmentation
sample_rate: 22050
members:
  random:
    <<: &lstm
      features: {kind: logmel}
      model: {kind: lstm, epochs: 100}
      balance: false
    augment: {sequence: {segmentation: random}}
    sweep: {augment.sequence.length: [1, 4, 8, 16, 32, 64, 128]}
  const:
    <<: *lstm
    augment: {sequence: {length: 64, segmentation: const}}
  not-concatenated:
    <<: *lstm
    augment: {sequence: {length: 64, concatenate: false}}
deploy: none
