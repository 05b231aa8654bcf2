import keras
import numpy as np
import pytest
import tensorflow as tf

from tfasc.models.recurrent import LONG, Gru, Lstm


@pytest.mark.parametrize("steps", [1, 7, LONG])
@pytest.mark.parametrize("sequences", [False, True])
@pytest.mark.parametrize(
    ("ours", "stock", "options"),
    [
        (Lstm, keras.layers.LSTM, {}),
        (Gru, keras.layers.GRU, {"reset_after": True}),
        (Gru, keras.layers.GRU, {"reset_after": False}),
    ],
)
def test_outputs_and_gradients_are_those_of_keras(ours, stock, options, sequences, steps):
    rng = np.random.default_rng(0)
    x = tf.constant(rng.standard_normal((3, steps, 5)), tf.float32)
    layers = [kind(4, return_sequences=sequences, **options) for kind in (ours, stock)]
    for layer in layers:
        layer.build(x.shape)
    weights = [0.5 * rng.standard_normal(weight.shape) for weight in layers[0].weights]

    def results(layer):
        with tf.GradientTape() as tape:
            tape.watch(x)
            out = layer(x, training=True)
            loss = tf.reduce_sum(tf.sin(3 * out))
        return [out, layer(x, training=False), *tape.gradient(loss, [x, *layer.trainable_weights])]

    for layer in layers:
        layer.set_weights(weights)
    found = tf.function(lambda: results(layers[0]), jit_compile=ours is Lstm and steps == LONG, autograph=False)()
    for a, b in zip(found, results(layers[1]), strict=True):
        np.testing.assert_allclose(a, b, atol=2e-5)
