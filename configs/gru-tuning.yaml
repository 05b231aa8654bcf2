# A search around the GRNN of Qian et al. (DCASE 2017), beside the paper's own settings.
sample_rate: 44100
members:
  paper: &gru
    features: {kind: wef, view: episodes}
    model: {kind: gru, reset_after: false}
    balance: false
  tuned:
    <<: *gru
    tune:
      algorithm: bayesian
      trials: 12
      splits: 1
      space:
        model.units: [[120, 60], [120], [240]]
        model.learning_rate: {min: 1e-4, max: 3e-3, log: true}
        model.dropout: [0.1, 0.3, 0.5]
        model.pooling: [last, mean]
