# The LSTM of Zhang, Zhang and Wu (Interspeech 2018): plain, with their sequence augmentation, and with three others.
sample_rate: 22050
members:
  plain: &lstm
    features: {kind: logmel}
    model: {kind: lstm, epochs: 100}
    balance: false
  sequence:
    <<: *lstm
    augment: {sequence: {length: 64}}
  mixup:
    <<: *lstm
    augment: {mixup: 0.3}
  specaugment:
    <<: *lstm
    augment: {specaugment: {masks: 2, time_share: 0.125, frequency_share: 0.125}}
  freq-mixstyle:
    <<: *lstm
    augment: {freq_mixstyle: {alpha: 0.3, probability: 0.4}}
deploy: none
