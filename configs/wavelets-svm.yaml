# Table 3 of Qian et al. (DCASE 2017): linear SVMs on summaries, fused by margin. Needs the extra `compare`.
paper: wavelets-svm
sample_rate: 44100
members:
  compare: {features: {kind: compare, view: summary}, model: {kind: svm, C: 0.01}, balance: false}
  wpte: {features: {kind: wpte, view: summary}, model: {kind: svm, C: 10}, balance: false}
  wef: {features: {kind: wef, view: summary}, model: {kind: svm, C: 0.1}, balance: false}
fusions:
  compare+wpte: {rule: margin, of: [compare, wpte]}
  compare+wef: {rule: margin, of: [compare, wef]}
  wpte+wef: {rule: margin, of: [wpte, wef]}
  compare+wpte+wef: {rule: margin, of: [compare, wpte, wef]}
deploy: compare+wpte+wef
