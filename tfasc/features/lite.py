"""Tracing for LiteRT, whose built-in ops have few complex numbers, and whose converter wants static shapes."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import tensorflow as tf

# Name scopes. In a LiteRT file, the constant of a matrix product inside one is stored in that many bits.
NARROW_SCOPES = {16: "sixteen_bits", 8: "eight_bits", 4: "four_bits"}
# Another. YAMNet's convolutions inside it run in 8-bit integers, from their input to their output.
INTEGER_SCOPE = "in_integers"
_is_tracing = ContextVar("tracing for LiteRT", default=False)


def is_tracing() -> bool:
    return _is_tracing.get()


@contextmanager
def tracing() -> Iterator[None]:
    """What is traced in this block gives the same values, with no loop and no transform that LiteRT lacks."""
    token = _is_tracing.set(True)
    try:
        yield
    finally:
        _is_tracing.reset(token)


def narrow_product(x: tf.Tensor, rows: Any, bits: int) -> tf.Tensor:
    """x @ rowsᵀ, for large constant rows that a LiteRT file may store in this many bits."""
    if is_tracing() and bits == 4 and x.shape[1] % 2:  # A row must end with a byte.
        x = tf.pad(x, [[0, 0], [0, 1]])
        rows = tf.pad(rows, [[0, 0], [0, 1]])
    with tf.name_scope(NARROW_SCOPES[bits]):
        return tf.matmul(x, rows, transpose_b=True)
