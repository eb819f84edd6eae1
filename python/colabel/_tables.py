"""Frames and tables as Arrow streams, which the native module reads as it does Parquet."""

from typing import Any

from colabel._texts import text
from colabel._types import Data, is_a
from colabel.errors import InputError


def _of_pandas(frame: Data, options: dict[str, Any]) -> Data:
    """Without what Arrow cannot hold: sparse columns, and those that mix text with numbers."""
    import pandas as pd

    frame = frame.copy(deep=False)
    for place, kind in enumerate(frame.dtypes):
        if isinstance(kind, pd.SparseDtype):
            frame.isetitem(place, frame.iloc[:, place].sparse.to_dense())
        elif kind == "object":
            column = frame.iloc[:, place]
            if pd.api.types.infer_dtype(column).startswith("mixed") and column.map(pd.api.types.is_scalar).all():
                frame.isetitem(place, column.map(text))

    # Arrow would spell any other index in its own way, or by one level, and a mapping's keys would not match it.
    is_plain = frame.index.inferred_type in ("integer", "string")
    has_ids = "id" in [str(name).lower() for name in [*frame.columns, *frame.index.names]]
    if not is_plain and not has_ids:
        options.setdefault("ids", frame.index)
    if not is_plain and isinstance(options.get("ids"), pd.Index) and frame.index.nlevels == 1:
        return frame.reset_index(drop=True)
    return frame


def stream(table: Data, options: dict[str, Any]) -> object:
    """The capsule of its stream. Any ids that this could not carry are added to the `options`."""
    if is_a(table, "pandas", "Series") or is_a(table, "polars", "Series"):
        table = table.to_frame()
    if is_a(table, "pandas", "DataFrame"):
        table = _of_pandas(table, options)
    elif is_a(table, "polars", "DataFrame"):
        import polars as pl

        # Polars gives a column of no type a buffer, which Arrow's format does not allow.
        table = table.cast({pl.Null: pl.String})
    try:
        return table.__arrow_c_stream__()
    except (TypeError, ValueError, NotImplementedError) as error:
        raise InputError(f"`data` is no table that Arrow can hold: {'; '.join(map(str, error.args))}") from None
