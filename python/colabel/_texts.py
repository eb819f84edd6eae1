"""Labels, ids and groups as the text that a file would hold."""

from collections.abc import Iterable, Mapping, Set
from functools import lru_cache

import numpy as np

from colabel._types import Data
from colabel.errors import InputError


def text(value: object) -> str:
    """One value. One that is missing is empty."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, float | np.floating):
        # pandas turns whole numbers into floats when some are missing.
        return "" if value != value else str(int(value)) if float(value).is_integer() else str(value)
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, tuple | Set):
        raise TypeError(f"one is a {type(value).__name__}")
    return "" if type(value).__name__ in ("NAType", "NaTType") else str(value)


def _items(values: Data) -> Iterable[object]:
    # As a Python float, the float32 nearest 0.1 has seventeen digits.
    if str(getattr(values, "dtype", "")).lower() == "float32":
        return np.ma.filled(values if isinstance(values, np.ndarray) else np.asarray(values, np.float32), np.nan)
    # These give plain values, and many times faster than a loop does.
    for method in ("tolist", "to_list", "to_pylist"):
        if hasattr(values, method):
            return list(getattr(values, method)())
    return list(values)


def texts(argument: str, values: Data) -> list[str]:
    """The value of each row, which the caller passed as `argument`."""
    if not isinstance(values, Iterable) or isinstance(values, Set | Mapping) or getattr(values, "ndim", 1) != 1:
        shape = f" of shape {values.shape}" if hasattr(values, "shape") else ""
        raise InputError(f"`{argument}` is a {type(values).__name__}{shape}; give a sequence with a value for each row")
    items = _items(values)
    if argument == "ids":
        # A MultiIndex gives a row several parts of an id.
        items = ("/".join(map(text, item)) if isinstance(item, tuple) else item for item in items)
    try:
        # Labels repeat, so a million of them need only a few texts.
        return list(map(lru_cache(1 << 14, typed=True)(text), items))
    except (TypeError, UnicodeDecodeError) as error:
        raise InputError(f"`{argument}` must have only one value for each row, as text or a number ({error})") from None


def names(argument: str, value: object) -> list[str]:
    """The one name or the several that the caller passed as `argument`."""
    if isinstance(value, Mapping):
        return [f"{text(mine)}={text(theirs)}" for mine, theirs in value.items()]
    is_several = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    return texts(argument, list(value) if is_several else [value])  # type: ignore[call-overload]
