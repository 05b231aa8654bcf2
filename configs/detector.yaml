# For finding sounds below 8 kHz in long audio, from examples or from label tracks. Run `tfasc download yamnet` once.
# One pass through YAMNet gives a step every 0.32 s, from three layers in its middle and from its embedding.
task: events
recorder: any
copies: 1
members:
  detector:
    features: {kind: yamnet, one_pass: true, layers: [11, 17, 23, 26], root: true}
    standardise: together
    balance: false
    model: {kind: lda, shrinkage: 0.15}
