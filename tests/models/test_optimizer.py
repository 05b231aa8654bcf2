import keras
import numpy as np
import tensorflow as tf

from tfasc.models.optimizer import Adam


def test_updates_are_those_of_keras():
    gradients = np.random.default_rng(0).standard_normal((20, 3, 4)).astype(np.float32) * [1, 1e-3, 1e-7, 0]
    ends = []
    for kind in (Adam, keras.optimizers.Adam):
        optimizer, weights = kind(0.1), keras.Variable(np.ones((3, 4), np.float32))
        for gradient in gradients:
            optimizer.apply([tf.constant(gradient, tf.float32)], [weights])
        ends.append(weights.numpy())
    np.testing.assert_allclose(*ends, atol=1e-5)
