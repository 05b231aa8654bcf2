import keras
import numpy as np
import pytest
import tensorflow as tf

from tfasc.models.recurrent import LONG, GruLayer, LstmLayer


@pytest.mark.parametrize("steps", [1, 7, LONG])
@pytest.mark.parametrize("sequences", [False, True])
@pytest.mark.parametrize(
    ("ours", "stock", "options"),
    [
        (LstmLayer, keras.layers.LSTM, {}),
        (GruLayer, keras.layers.GRU, {"reset_after": True}),
        (GruLayer, keras.layers.GRU, {"reset_after": False}),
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
    found = tf.function(lambda: results(layers[0]), jit_compile=ours is LstmLayer and steps == LONG, autograph=False)()
    for a, b in zip(found, results(layers[1]), strict=True):
        np.testing.assert_allclose(a, b, atol=2e-5)


@pytest.mark.parametrize("sequences", [False, True])
@pytest.mark.parametrize(("ours", "stock"), [(LstmLayer, keras.layers.LSTM), (GruLayer, keras.layers.GRU)])
def test_mixed_precision_keeps_the_gradients_of_a_long_memory(ours, stock, sequences):
    """The gates are set to forget so slowly that a state in bfloat16 would stop moving."""
    rng = np.random.default_rng(0)
    x = tf.constant(1 + rng.standard_normal((4, 256, 5)), tf.float32)
    mixed = ours(4, return_sequences=sequences, dtype="mixed_bfloat16")
    exact = stock(4, return_sequences=sequences, dtype="float32")
    for layer in (mixed, exact):
        layer.build(x.shape)
    weights = [0.1 * rng.standard_normal(weight.shape) for weight in exact.weights]
    if ours is LstmLayer:
        weights[2][:8] = np.repeat([-5, 6], 4)
    else:
        weights[2][0, :4] = 6

    def gradients(layer):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.sin(tf.cast(layer(x, training=True), tf.float32)))
        return tape.gradient(loss, layer.trainable_weights)

    for layer in (mixed, exact):
        layer.set_weights(weights)
    found = tf.function(lambda: gradients(mixed), jit_compile=ours is LstmLayer, autograph=False)()
    for a, b in zip(found, gradients(exact), strict=True):
        assert np.linalg.norm(a - b) < 0.03 * np.linalg.norm(b)
