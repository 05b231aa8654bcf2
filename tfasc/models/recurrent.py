"""Keras's LSTM and GRU, with the same weights and results, as loops that are quicker on a CPU.

Training on a GPU uses Keras's own, which is cuDNN where the cell allows it. Inference never does, so that a saved
model runs on any host.
"""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from tfasc.runtime import accelerator

Tensors = tuple[tf.Tensor, ...]


def _sigmoid(x: tf.Tensor) -> tf.Tensor:
    return 0.5 * tf.tanh(0.5 * x) + 0.5  # Cheaper than an exponential and a division.


def _scan(
    step: Callable[[tf.Tensor, Tensors], tuple[Tensors, Tensors]], state: Tensors, steps: int, outputs: int
) -> Any:
    """Run `step(t, state) -> (state, outputs)`, and return the last state and each output stacked over time."""

    def body(t: tf.Tensor, state: Tensors, arrays: list[tf.TensorArray]) -> Any:
        state, values = step(t, state)
        return t + 1, state, [array.write(t, value) for array, value in zip(arrays, values)]

    arrays = [tf.TensorArray(state[0].dtype, steps) for _ in range(outputs)]
    _, state, arrays = tf.while_loop(lambda t, *_: t < steps, body, (0, state, arrays), maximum_iterations=steps)
    return state, [array.stack() for array in arrays]


def _gates(z: tf.Tensor) -> Tensors:
    i, f, g, o = tf.split(z, 4, axis=1)
    return _sigmoid(i), _sigmoid(f), tf.tanh(g), _sigmoid(o)


def _lstm(x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, sequences: bool, training: bool) -> tf.Tensor:
    """x is [steps, batch, dims], and the kernel is [dims + units, 4 * units].

    The gradient is written out: the automatic one keeps a dozen tensors for each step, where this keeps three.
    """
    steps, dims = x.shape[0], x.shape[2]
    zeros = tf.zeros([x.shape[1] or tf.shape(x)[1], kernel.shape[1] // 4], x.dtype)

    def forward(x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> Any:
        def step(t: tf.Tensor, state: Tensors) -> tuple[Tensors, Tensors]:
            joined = tf.concat([x[t], state[0]], axis=1)
            z = joined @ kernel + bias
            i, f, g, o = _gates(z)
            c = f * state[1] + i * g
            h = o * tf.tanh(c)
            return (h, c), (joined, z, state[1]) * training + (h,) * sequences

        state, kept = _scan(step, (zeros, zeros), steps, 3 * training + sequences)

        def backward(upstream: tf.Tensor) -> Tensors:
            recurrent = tf.transpose(kernel[dims:])

            def back(done: tf.Tensor, state: Tensors) -> tuple[Tensors, Tensors]:
                t, (dh, dc, dkernel, dbias) = steps - 1 - done, state
                dh = dh + upstream[t] if sequences else dh
                (i, f, g, o), before = _gates(kept[1][t]), kept[2][t]
                squashed = tf.tanh(f * before + i * g)
                dc += dh * o * (1 - squashed * squashed)
                dz = tf.concat(
                    [
                        dc * g * i * (1 - i),
                        dc * before * f * (1 - f),
                        dc * i * (1 - g * g),
                        dh * squashed * o * (1 - o),
                    ],
                    1,
                )
                return (dz @ recurrent, dc * f, dkernel + tf.matmul(kept[0][t], dz, True), dbias + dz), (dz,)

            start = (zeros if sequences else upstream, zeros, tf.zeros_like(kernel), tf.tile(zeros, [1, 4]))
            (_, _, dkernel, dbias), (dz,) = _scan(back, start, steps, 1)
            # XLA drops the input's gradient, and the stack that it needs, unless a layer below uses it.
            return tf.tensordot(dz[::-1], kernel[:dims], [[2], [1]]), dkernel, tf.reduce_sum(dbias, axis=0)

        return kept[-1] if sequences else state[0], backward

    return tf.custom_gradient(forward)(x, kernel, bias) if training else forward(x, kernel, bias)[0]


class Lstm(keras.layers.LSTM):
    def call(self, sequences: tf.Tensor, initial_state: None = None, training: bool = False) -> tf.Tensor:
        if training and accelerator():
            return super().call(sequences, training=True)
        kernel = tf.concat([self.cell.kernel, self.cell.recurrent_kernel], axis=0)
        bias = tf.convert_to_tensor(self.cell.bias)
        out = _lstm(tf.transpose(sequences, [1, 0, 2]), kernel, bias, self.return_sequences, bool(training))
        return tf.transpose(out, [1, 0, 2]) if self.return_sequences else out


class Gru(keras.layers.GRU):
    def call(self, sequences: tf.Tensor, initial_state: None = None, training: bool = False) -> tf.Tensor:
        if training and accelerator():
            return super().call(sequences, training=True)
        cell, units, (_, steps, dims) = self.cell, self.units, sequences.shape
        bias, recurrent = tf.convert_to_tensor(cell.bias), tf.convert_to_tensor(cell.recurrent_kernel)
        # With wide inputs this product is most of the work, and it is quickest for all steps at once.
        inputs = tf.reshape(sequences, [-1, dims]) @ tf.convert_to_tensor(cell.kernel)
        inputs = tf.reshape(inputs + (bias[0] if cell.reset_after else bias), [-1, steps, 3 * units])
        by_step = tf.TensorArray(inputs.dtype, steps).unstack(tf.transpose(inputs, [1, 0, 2]))
        for_gates, for_candidate = tf.split(recurrent, [2 * units, units], axis=1)
        inner_bias = tf.split(bias[1], [2 * units, units]) if cell.reset_after else (0, 0)

        def step(t: tf.Tensor, state: Tensors) -> tuple[Tensors, Tensors]:
            (h,), (gates, candidate) = state, tf.split(by_step.read(t), [2 * units, units], axis=1)
            update, reset = tf.split(_sigmoid(gates + h @ for_gates + inner_bias[0]), 2, axis=1)
            candidate += (
                reset * (h @ for_candidate + inner_bias[1]) if cell.reset_after else (reset * h) @ for_candidate
            )
            h = update * h + (1 - update) * tf.tanh(candidate)
            return (h,), (h,) * self.return_sequences

        (last,), every = _scan(step, (tf.zeros_like(inputs[:, 0, :units]),), steps, int(self.return_sequences))
        return tf.transpose(every[0], [1, 0, 2]) if self.return_sequences else last
