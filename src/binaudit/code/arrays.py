"""Searching a whole chunk of a file at once, with numpy."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]
Positions = NDArray[np.intp]


def positions_in(values: NDArray[np.integer], wanted: Iterable[int]) -> Positions:
    """Where `values` holds a wanted number.

    A table of the low 16 bits rules out most values in one pass, however many are wanted.
    """
    keys = np.fromiter(wanted, dtype=np.int64).astype(values.dtype)
    low_bits = np.zeros(1 << 16, dtype=bool)
    low_bits[keys.astype(np.uint16)] = True
    likely = np.flatnonzero(low_bits[values.astype(np.uint16)])
    return likely[np.isin(values[likely], keys)]


def at_every_byte(data: bytes, number_type: str) -> NDArray[np.integer]:
    """The number that starts at each byte, aligned or not. Nothing is copied."""
    count = max(0, len(data) - np.dtype(number_type).itemsize + 1)
    return np.ndarray(shape=(count,), dtype=number_type, buffer=data, strides=(1,))
