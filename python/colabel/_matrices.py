"""Dense and sparse matrices, in the forms that the native module reads."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from colabel._types import Data, is_a
from colabel.errors import InputError


def _array(data: Data) -> NDArray[Any]:
    """The same memory, if its numbers are of a usual type and at even steps forwards."""
    try:
        if is_a(data, "numpy.ma", "MaskedArray") and np.ma.is_masked(data):
            data = data.astype(np.float32).filled(np.nan)
        array = np.asarray(data)
        if array.dtype.kind == "O" or array.dtype == np.longdouble:
            array = array.astype(np.float32)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"`data` is a {type(data).__name__} that is no matrix of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"`data` holds {array.dtype}, not real numbers; turn texts into features with an embedding model")
    is_even = all(stride > 0 and stride % array.itemsize == 0 for stride in array.strides)
    return array if is_even and array.flags.aligned else array.copy()


def matrix(data: Data) -> object:
    """An array, or the parts of a CSR matrix."""
    is_sparse = is_a(data, "scipy.sparse", "spmatrix") or is_a(data, "scipy.sparse", "sparray")
    rows = data if is_sparse else _array(data)
    if rows.ndim < 2:
        raise InputError(f"`data` has shape {rows.shape}; it must be (rows, features)")
    if not is_sparse:
        return rows
    by_rows = data.tocsr()
    return (by_rows.shape[1], _array(by_rows.indptr), _array(by_rows.indices), _array(by_rows.data))
