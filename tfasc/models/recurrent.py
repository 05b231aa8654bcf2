"""Keras's LSTM and GRU, with the same weights and results, as loops that are quicker on a CPU.

Training on a GPU uses Keras's own, which is cuDNN where the cell allows it. Inference never does, so that a saved
model runs on any host.

Under mixed precision, the large products take bfloat16. Gates and states stay in float32, since a state in bfloat16
would lose its small changes.
"""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from tfasc.runtime import accelerator

TensorTuple = tuple[tf.Tensor, ...]
LONG = 32


def is_long(steps: int) -> bool:
    """A shorter loop is unrolled for training."""
    return steps >= LONG


def _sigmoid(x: tf.Tensor) -> tf.Tensor:
    return 0.5 * tf.tanh(0.5 * x) + 0.5  # Cheaper than an exponential and a division.


def _float32(values: Any) -> tf.Tensor:
    return tf.cast(tf.convert_to_tensor(values), tf.float32)


def _product(left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
    """In float32, whatever its factors are in. Only XLA can do that for bfloat16."""
    return tf.matmul(left, right, output_type=tf.float32)


def _scan(
    step: Callable[[TensorTuple, TensorTuple], tuple[TensorTuple, Sequence[tf.Tensor]]],
    state: TensorTuple,
    inputs: Sequence[tf.Tensor],
    outputs: Sequence[tf.DType],
    training: bool,
    reverse: bool = False,
) -> Any:
    """Run `step(inputs at t, state) -> (state, outputs)`. Returns the last state and each output stacked over time."""
    if training and not is_long(inputs[0].shape[0]):
        direction = -1 if reverse else 1
        by_step = []
        for now in list(zip(*map(tf.unstack, inputs)))[::direction]:
            state, values = step(now, state)
            by_step.append(values)
        return state, [tf.stack(values) for values in zip(*by_step[::direction])]

    steps = inputs[0].shape[0] or tf.shape(inputs[0])[0]

    def body(done: tf.Tensor, state: TensorTuple, arrays: list[tf.TensorArray]) -> Any:
        t = steps - 1 - done if reverse else done
        state, values = step(tuple(sequence[t] for sequence in inputs), state)
        return done + 1, state, [array.write(t, value) for array, value in zip(arrays, values)]

    arrays = [tf.TensorArray(dtype, steps) for dtype in outputs]
    if not training:  # The only output is then the first state. LiteRT's converter takes no array that starts empty.
        arrays = [array.unstack(tf.tile(state[0][None], [steps, 1, 1])) for array in arrays]
    _, state, arrays = tf.while_loop(lambda t, *_: t < steps, body, (0, state, arrays), maximum_iterations=steps)
    return state, [array.stack() for array in arrays]


def _lstm(x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, sequences: bool, training: bool) -> tf.Tensor:
    """x is [steps, batch, dims], and the kernel is [dims + units, 4 * units].

    The gradient is written out. The way forward keeps each gate's slope, so the way back needs only products.
    """
    dims = x.shape[2]
    zeros = tf.zeros([x.shape[1] or tf.shape(x)[1], kernel.shape[1] // 4])
    narrow = x.dtype
    kept_types = [tf.float32, *[narrow] * 6] if training else []
    if sequences:
        kept_types.append(narrow)

    def forward(x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> Any:
        def step(now: TensorTuple, state: TensorTuple) -> tuple[TensorTuple, list[tf.Tensor]]:
            previous_h, previous_cell = state
            joined = tf.concat([now[0], tf.cast(previous_h, narrow)], axis=1)
            i, f, g, o = tf.split(_product(joined, kernel) + bias, 4, axis=1)
            i, f, g, o = _sigmoid(i), _sigmoid(f), tf.tanh(g), _sigmoid(o)
            cell = f * previous_cell + i * g
            squashed = tf.tanh(cell)
            h = o * squashed
            kept = []
            if training:
                gate_slopes = [g * i * (1 - i), previous_cell * f * (1 - f), i * (1 - g * g), h * (1 - o)]
                cell_slope = o - h * squashed
                kept = [f, *gate_slopes, cell_slope, tf.transpose(joined)]
            if sequences:
                kept.append(h)
            return (h, cell), [tf.cast(value, dtype) for value, dtype in zip(kept, kept_types)]

        (last_h, _), kept = _scan(step, (zeros, zeros), [x], kept_types, training)

        def backward(upstream: tf.Tensor) -> TensorTuple:
            recurrent_kernel = tf.transpose(kernel[dims:])

            def step_back(now: TensorTuple, state: TensorTuple) -> tuple[TensorTuple, list[tf.Tensor]]:
                f, i_slope, f_slope, g_slope, o_slope, cell_slope = (_float32(value) for value in now[:6])
                joined_transposed = now[6]
                dh, dcell, dkernel, dbias = state
                if sequences:
                    dh += _float32(now[7])
                dcell += dh * cell_slope
                dgates = [dcell * i_slope, dcell * f_slope, dcell * g_slope, dh * o_slope]
                dz = tf.concat([tf.cast(dgate, narrow) for dgate in dgates], axis=1)
                dkernel += _product(joined_transposed, dz)
                dbias += _float32(dz)
                return (_product(dz, recurrent_kernel), dcell * f, dkernel, dbias), [dz]

            inputs = [*kept[:7], upstream] if sequences else kept
            last_dh = zeros if sequences else _float32(upstream)
            start = (last_dh, zeros, tf.zeros(kernel.shape), tf.tile(zeros, [1, 4]))
            (_, _, dkernel, dbias), (dz,) = _scan(step_back, start, inputs, [narrow], training, reverse=True)
            # XLA drops the input's gradient, and the stack that it needs, unless a layer below uses it.
            dx = tf.tensordot(dz, kernel[:dims], [[2], [1]])
            return dx, tf.cast(dkernel, narrow), tf.reduce_sum(dbias, axis=0)

        return kept[-1] if sequences else tf.cast(last_h, narrow), backward

    return tf.custom_gradient(forward)(x, kernel, bias) if training else forward(x, kernel, bias)[0]


def _gru(
    x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, reset_after: bool, sequences: bool, training: bool
) -> tf.Tensor:
    """x is the inputs' share of each gate, [steps, 3 * units, batch]. With the batch last, a split copies nothing.

    The gradient is written out so that all that does not depend on the next step is done once, for all steps.
    """
    units = kernel.shape[1]
    zeros = tf.zeros([units, x.shape[2] or tf.shape(x)[2]])
    kept_types = [tf.float32] * ((6 if training else 0) + (1 if sequences else 0))

    def forward(x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> Any:
        gates_kernel, candidate_kernel = tf.split(kernel, [2 * units, units])
        bias += zeros

        def step(now: TensorTuple, state: TensorTuple) -> tuple[TensorTuple, list[tf.Tensor]]:
            (previous,) = state
            gates_input, candidate_input = tf.split(now[0], [2 * units, units])
            update, reset = tf.split(tf.sigmoid(gates_kernel @ previous + gates_input), 2)
            if reset_after:
                gated = reset * (candidate_kernel @ previous + bias)
                candidate = tf.tanh(candidate_input + gated)
            else:
                gated = reset * previous
                candidate = tf.tanh(candidate_input + candidate_kernel @ gated)
            carried = update * (previous - candidate)
            h = candidate + carried
            kept = [previous, update, reset, gated, candidate, carried] if training else []
            if sequences:
                kept.append(h)
            return (h,), kept

        (last_h,), kept = _scan(step, (zeros,), [x], kept_types, training)

        def backward(upstream: tf.Tensor) -> TensorTuple:
            previous, update, reset, gated, candidate, carried = kept[:6]
            gates_transposed = tf.transpose(gates_kernel)
            candidate_transposed = tf.transpose(candidate_kernel)

            def step_back(now: TensorTuple, state: TensorTuple) -> tuple[TensorTuple, list[tf.Tensor]]:
                update, reset, update_slope, reset_slope, candidate_slope = now[:5]
                dh = state[0] + now[5] if sequences else state[0]
                dcandidate = dh * candidate_slope
                dgated = dcandidate if reset_after else candidate_transposed @ dcandidate
                dgates = tf.concat([dh * update_slope, dgated * reset_slope], axis=0)
                dungated = dgated * reset  # Of what the reset gate multiplied.
                through_candidate = candidate_transposed @ dungated if reset_after else dungated
                dprevious = dh * update + gates_transposed @ dgates + through_candidate
                return (dprevious,), [dgates, dcandidate, dungated]

            update_slope = carried * (1 - update)
            reset_slope = gated * (1 - reset)
            candidate_slope = (1 - update) * (1 - candidate * candidate)
            inputs = [update, reset, update_slope, reset_slope, candidate_slope]
            if sequences:
                inputs.append(upstream)
            last_dh = zeros if sequences else upstream
            _, (dgates, dcandidate, dungated) = _scan(
                step_back, (last_dh,), inputs, [tf.float32] * 3, training, reverse=True
            )

            over_steps_and_batch = [[0, 2], [0, 2]]
            dgates_kernel = tf.tensordot(dgates, previous, over_steps_and_batch)
            if reset_after:
                dcandidate_kernel = tf.tensordot(dungated, previous, over_steps_and_batch)
            else:
                dcandidate_kernel = tf.tensordot(dcandidate, gated, over_steps_and_batch)
            dbias = tf.reduce_sum(tf.reduce_sum(dungated, axis=0), axis=1, keepdims=True)
            dx = tf.concat([dgates, dcandidate], axis=1)
            return dx, tf.concat([dgates_kernel, dcandidate_kernel], axis=0), dbias

        return kept[-1] if sequences else last_h, backward

    return tf.custom_gradient(forward)(x, kernel, bias) if training else forward(x, kernel, bias)[0]


class LstmLayer(keras.layers.LSTM):
    def call(self, sequences: tf.Tensor, initial_state: None = None, training: bool = False) -> tf.Tensor:
        if training and accelerator():
            return super().call(sequences, training=True)
        x = tf.transpose(sequences, [1, 0, 2])
        kernel = tf.concat([self.cell.kernel, self.cell.recurrent_kernel], axis=0)
        if training and not is_long(x.shape[0]):  # An unrolled loop runs without XLA.
            x, kernel = _float32(x), _float32(kernel)
        out = _lstm(x, kernel, _float32(self.cell.bias), self.return_sequences, bool(training))
        return tf.cast(tf.transpose(out, [1, 0, 2]) if self.return_sequences else out, sequences.dtype)


class GruLayer(keras.layers.GRU):
    def call(self, sequences: tf.Tensor, initial_state: None = None, training: bool = False) -> tf.Tensor:
        if training and accelerator():
            return super().call(sequences, training=True)
        cell, units = self.cell, self.units
        dims = sequences.shape[2]
        steps = sequences.shape[1] or tf.shape(sequences)[1]
        bias = _float32(cell.bias)
        gated_bias = tf.zeros([units])
        if cell.reset_after:  # Of the second bias, only the candidate's part is inside the reset gate.
            gated_bias = bias[1, 2 * units :]
            bias = bias[0] + tf.pad(bias[1, : 2 * units], [[0, units]])
        # With wide inputs this product is most of the work, and it is quickest for all steps at once.
        x = _float32(tf.reshape(sequences, [-1, dims]) @ tf.convert_to_tensor(cell.kernel))
        x = tf.transpose(tf.reshape(tf.nn.bias_add(x, bias), [-1, steps, 3 * units]), [1, 2, 0])
        kernel = tf.transpose(_float32(cell.recurrent_kernel))
        out = _gru(x, kernel, gated_bias[:, None], cell.reset_after, self.return_sequences, bool(training))
        return tf.cast(tf.transpose(out, [2, 0, 1] if self.return_sequences else [1, 0]), sequences.dtype)
