# Table 4 of Qian et al. (DCASE 2017): GRUs on episodes, fused by margin. Needs the extra `compare`.
paper: wavelets-gru
sample_rate: 44100
members:
  compare:
    features: {kind: compare, view: episodes}
    model: &gru {kind: gru, units: [120, 60], learning_rate: 2e-4, dropout: 0.1, epochs: 50, reset_after: false}
    balance: false
  wpte: {features: {kind: wpte, view: episodes}, model: *gru, balance: false}
  wef: {features: {kind: wef, view: episodes}, model: *gru, balance: false}
fusions:
  compare+wpte: {rule: margin, of: [compare, wpte]}
  compare+wef: {rule: margin, of: [compare, wef]}
  wpte+wef: {rule: margin, of: [wpte, wef]}
  compare+wpte+wef: {rule: margin, of: [compare, wpte, wef]}
deploy: compare+wpte+wef
