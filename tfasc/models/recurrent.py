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
LONG = 32  # In steps. A shorter loop is unrolled for training.


def _sigmoid(x: tf.Tensor) -> tf.Tensor:
    return 0.5 * tf.tanh(0.5 * x) + 0.5  # Cheaper than an exponential and a division.


def _scan(
    step: Callable[[Tensors, Tensors], tuple[Tensors, Tensors]],
    state: Tensors,
    inputs: Tensors,
    outputs: int,
    unroll: bool,
    reverse: bool = False,
) -> Any:
    """Run `step(inputs at t, state) -> (state, outputs)`. Returns the last state and each output stacked over time."""
    if unroll:
        found, direction = [], -1 if reverse else 1
        for now in list(zip(*map(tf.unstack, inputs)))[::direction]:
            state, values = step(now, state)
            found.append(values)
        return state, [tf.stack(values) for values in zip(*found[::direction])]

    steps = inputs[0].shape[0] or tf.shape(inputs[0])[0]

    def body(done: tf.Tensor, state: Tensors, arrays: list[tf.TensorArray]) -> Any:
        t = steps - 1 - done if reverse else done
        state, values = step(tuple(sequence[t] for sequence in inputs), state)
        return done + 1, state, [array.write(t, value) for array, value in zip(arrays, values)]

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
    dims, unroll = x.shape[2], training and x.shape[0] < LONG
    zeros = tf.zeros([x.shape[1] or tf.shape(x)[1], kernel.shape[1] // 4], x.dtype)

    def forward(x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> Any:
        def step(now: Tensors, state: Tensors) -> tuple[Tensors, Tensors]:
            joined = tf.concat([now[0], state[0]], axis=1)
            z = joined @ kernel + bias
            i, f, g, o = _gates(z)
            c = f * state[1] + i * g
            h = o * tf.tanh(c)
            return (h, c), (joined, z, state[1]) * training + (h,) * sequences

        state, kept = _scan(step, (zeros, zeros), (x,), 3 * training + sequences, unroll)

        def backward(upstream: tf.Tensor) -> Tensors:
            recurrent = tf.transpose(kernel[dims:])

            def back(now: Tensors, state: Tensors) -> tuple[Tensors, Tensors]:
                (joined, z, before, *above), (dh, dc, dkernel, dbias) = now, state
                dh, (i, f, g, o) = sum(above, dh), _gates(z)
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
                return (dz @ recurrent, dc * f, dkernel + tf.matmul(joined, dz, True), dbias + dz), (dz,)

            start = (zeros if sequences else upstream, zeros, tf.zeros_like(kernel), tf.tile(zeros, [1, 4]))
            inputs = (*kept[:3], *[upstream] * sequences)
            (_, _, dkernel, dbias), (dz,) = _scan(back, start, inputs, 1, unroll, reverse=True)
            # XLA drops the input's gradient, and the stack that it needs, unless a layer below uses it.
            return tf.tensordot(dz, kernel[:dims], [[2], [1]]), dkernel, tf.reduce_sum(dbias, axis=0)

        return kept[-1] if sequences else state[0], backward

    return tf.custom_gradient(forward)(x, kernel, bias) if training else forward(x, kernel, bias)[0]


def _gru(x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, after: bool, sequences: bool, training: bool) -> tf.Tensor:
    """x is the inputs' share of each gate, [steps, 3 * units, batch]. With the batch last, a split copies nothing.

    The gradient is written out so that all that does not depend on the next step is done once, for all steps.
    """
    units, unroll = kernel.shape[1], training and x.shape[0] < LONG
    zeros = tf.zeros([units, x.shape[2] or tf.shape(x)[2]], x.dtype)

    def forward(x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> Any:
        for_gates, for_candidate = tf.split(kernel, [2 * units, units])
        bias += zeros

        def step(now: Tensors, state: Tensors) -> tuple[Tensors, Tensors]:
            (before,), (gates, candidate) = state, tf.split(now[0], [2 * units, units])
            update, reset = tf.split(tf.sigmoid(for_gates @ before + gates), 2)
            gated = reset * (for_candidate @ before + bias if after else before)
            candidate = tf.tanh(candidate + (gated if after else for_candidate @ gated))
            change = update * (before - candidate)
            h = candidate + change
            return (h,), (before, update, reset, gated, candidate, change) * training + (h,) * sequences

        (last,), kept = _scan(step, (zeros,), (x,), 6 * training + sequences, unroll)

        def backward(upstream: tf.Tensor) -> Tensors:
            before, update, reset, gated, candidate, change = kept[:6]
            slopes = change * (1 - update), gated * (1 - reset), (1 - update) * (1 - candidate * candidate)
            from_gates, from_candidate = tf.transpose(for_gates), tf.transpose(for_candidate)

            def back(now: Tensors, state: Tensors) -> tuple[Tensors, Tensors]:
                update, reset, by_update, by_reset, by_candidate, *above = now
                dh = sum(above, state[0])
                dcandidate = dh * by_candidate
                dgated = dcandidate if after else from_candidate @ dcandidate
                dgates, dinner = tf.concat([dh * by_update, dgated * by_reset], 0), dgated * reset
                dh = dh * update + from_gates @ dgates + (from_candidate @ dinner if after else dinner)
                return (dh,), (dgates, dcandidate, dinner)

            inputs = (update, reset, *slopes, *[upstream] * sequences)
            start = (zeros if sequences else upstream,)
            _, (dgates, dcandidate, dinner) = _scan(back, start, inputs, 3, unroll, reverse=True)
            pairs = (dgates, before), (dinner, before) if after else (dcandidate, gated)
            dkernel = tf.concat([tf.tensordot(*pair, [[0, 2], [0, 2]]) for pair in pairs], 0)
            dbias = tf.reduce_sum(tf.reduce_sum(dinner, 0), 1, keepdims=True)
            return tf.concat([dgates, dcandidate], 1), dkernel, dbias

        return kept[-1] if sequences else last, backward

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
        cell, units, dims = self.cell, self.units, sequences.shape[2]
        steps = sequences.shape[1] or tf.shape(sequences)[1]
        bias, inner = tf.convert_to_tensor(cell.bias), tf.zeros([units], sequences.dtype)
        if cell.reset_after:  # Of the second bias, only the candidate's part is inside the reset gate.
            bias, inner = bias[0] + tf.pad(bias[1, : 2 * units], [[0, units]]), bias[1, 2 * units :]
        # With wide inputs this product is most of the work, and it is quickest for all steps at once.
        x = tf.nn.bias_add(tf.reshape(sequences, [-1, dims]) @ tf.convert_to_tensor(cell.kernel), bias)
        x = tf.transpose(tf.reshape(x, [-1, steps, 3 * units]), [1, 2, 0])
        kernel = tf.transpose(cell.recurrent_kernel)
        out = _gru(x, kernel, inner[:, None], cell.reset_after, self.return_sequences, bool(training))
        return tf.transpose(out, [2, 0, 1]) if self.return_sequences else tf.transpose(out)
