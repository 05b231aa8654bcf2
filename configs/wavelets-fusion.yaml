# The six members of Qian et al. (DCASE 2017), under every fusion rule. Needs the extra `compare`.
sample_rate: 44100
members:
  svm-compare: {features: {kind: compare, view: summary}, model: {kind: svm, C: 0.01}, balance: false}
  svm-wpte: {features: {kind: wpte, view: summary}, model: {kind: svm, C: 10}, balance: false}
  svm-wef: {features: {kind: wef, view: summary}, model: {kind: svm, C: 0.1}, balance: false}
  gru-compare:
    features: {kind: compare, view: episodes}
    model: &gru {kind: gru, units: [120, 60], learning_rate: 2e-4, dropout: 0.1, epochs: 50, reset_after: false}
    balance: false
  gru-wpte: {features: {kind: wpte, view: episodes}, model: *gru, balance: false}
  gru-wef: {features: {kind: wef, view: episodes}, model: *gru, balance: false}
fusions:
  svms-margin: {rule: margin, of: [svm-compare, svm-wpte, svm-wef]}
  grus-margin: {rule: margin, of: [gru-compare, gru-wpte, gru-wef]}
  margin: {rule: margin}
  mean: {rule: mean}
  log-mean: {rule: log-mean}
  vote: {rule: vote}
  learned: {rule: learned}
  calibrated: {rule: calibrated}
deploy: calibrated
