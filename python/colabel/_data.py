"""Describes each kind of data to the native module, which reads it by the rules for files."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from colabel import _options
from colabel._matrices import matrix
from colabel._tables import stream
from colabel._texts import names, texts
from colabel._types import ById, Data, Embedding, FilePath, Labels, is_a
from colabel.errors import InputError

#: The arguments that give something for each row, with the library's setting that names their column.
_COLUMNS = {"ids": "id_column", "labels": "label_column", "groups": "group_column"}


@dataclass
class Rows:
    """Data with what is known of its rows."""

    #: A path, the capsule of an Arrow stream, the parts of a CSR matrix, or an array.
    place: object
    columns: list[str] | None = None
    ids: list[str] | None = None
    labels: list[str] | None = None
    groups: list[str] | None = None
    files: list[FilePath] = field(default_factory=list)
    corrections: list[tuple[str, str]] = field(default_factory=list)
    reader: str = "{}"


def _entry(entries: Mapping[str, Any], name: str, argument: str, place: str) -> Data:
    if name not in entries:
        raise InputError(f"`{argument}` is {name!r}, and `{place}` has only {list(entries)}")
    return entries[name]


def _of_anndata(data: Data, options: dict[str, Any]) -> Rows:
    """Its features, with the `options` that name columns of `obs` turned into those."""
    for argument in _COLUMNS:
        if isinstance(options.get(argument), str):
            options[argument] = _entry(data.obs, options[argument], argument, "obs")
    ignored = names("ignore", options.get("ignore", []))
    options["ignore"] = [name for name in ignored if name not in data.obs]
    for argument, usual in [("labels", "label"), ("groups", "group")]:
        if usual in data.obs and usual not in ignored:
            options.setdefault(argument, data.obs[usual])
    options.setdefault("ids", data.obs_names)
    if "use_rep" in options:
        if "layer" in options:
            raise InputError("pass only one of `layer` and `use_rep`")
        return Rows(matrix(_entry(data.obsm, options["use_rep"], "use_rep", "obsm")))
    if data.isbacked:
        data = data.to_memory()
    features = _entry(data.layers, options["layer"], "layer", "layers") if "layer" in options else data.X
    if features is None:
        raise InputError("`X` is empty; name the features with `layer` or `use_rep`")
    return Rows(matrix(features), columns=texts("var_names", data.var_names))


def _of(data: Data, options: dict[str, Any]) -> Rows:
    """The features. What else `data` knows of its rows is added to the `options`."""
    if is_a(data, "anndata", "AnnData"):
        return _of_anndata(data, options)
    for argument in options.keys() & {"layer", "use_rep"}:
        raise InputError(f"`{argument}` needs AnnData, and `data` is a {type(data).__name__}")
    if isinstance(data, str | os.PathLike):
        return Rows(data)
    if hasattr(data, "__arrow_c_stream__"):
        return Rows(stream(data, options))
    if is_a(data, "polars", "LazyFrame"):
        raise InputError("`data` is a LazyFrame; call its `collect` first")
    if is_a(data, "anndata", "Raw"):
        raise InputError("`data` is the `raw` of AnnData; call its `to_adata` first")
    if isinstance(data, Embedding):
        for argument in ("ids", "labels", "extractor"):
            options.setdefault(argument, getattr(data, argument))
        data = data.features
    for argument in _COLUMNS:
        if isinstance(options.get(argument), str):
            raise InputError(f"`{argument}` names a column, and `data` has none; give a sequence with a value for each row")
    return Rows(matrix(data))


def _is_own_column(values: Data, data: Data) -> bool:
    """Whether it is one of the frame's columns, which must then be no feature."""
    package = "pandas" if is_a(data, "pandas", "DataFrame") else "polars"
    if not (is_a(data, package, "DataFrame") and is_a(values, package, "Series")):
        return False
    return list(data.columns).count(values.name) == 1 and bool(values.equals(data[values.name]))


def _is_out_of_order(values: Data, data: Data, ids: list[str] | None) -> bool:
    """pandas matches by index and scikit-learn by position, so the two must agree."""
    if not is_a(values, "pandas", "Series"):
        return False
    frame = data.obs if is_a(data, "anndata", "AnnData") else data
    if is_a(frame, "pandas", "DataFrame"):
        return not values.index.equals(frame.index)
    if ids is None or is_a(values.index, "pandas", "RangeIndex"):
        return False
    index = texts("ids", values.index)
    return index != ids and set(index) == set(ids)


def _add_by_id(rows: Rows, labels: ById) -> None:
    if isinstance(labels, Mapping):
        rows.corrections += zip(texts("ids", list(labels)), texts("labels", list(labels.values())), strict=True)
    elif isinstance(labels, str | os.PathLike):
        if rows.corrections:
            raise InputError("`corrections` is a file, which cannot follow `labels` that are a mapping; make it one too")
        rows.files.append(labels)
    else:
        raise InputError(f"`corrections` is a {type(labels).__name__}; give a mapping from ids to labels, or a file")


def describe(data: Data, labels: Labels | None, given: Mapping[str, Any]) -> Rows:
    """`data` with its `labels`, as the `given` options say to read it."""
    options = dict(given)
    is_a_file = isinstance(labels, str) and isinstance(data, str | os.PathLike) and os.path.isfile(labels)
    by_id: list[Any] = []
    if is_a_file or isinstance(labels, Mapping | os.PathLike):
        by_id.append(labels)
    elif labels is not None:
        options["labels"] = labels
    if "corrections" in options:
        by_id.append(options["corrections"])

    rows = _of(data, options)
    for argument, setting in _COLUMNS.items():
        values: Any = options.get(argument)
        if isinstance(values, str):
            options[setting] = values
        elif _is_own_column(values, data):
            options[setting] = str(values.name)
        elif _is_out_of_order(values, data, rows.ids):
            advice = "call its `reindex` to match by index, or `to_numpy` by position"
            raise InputError(f"`{argument}` has another index than the rows; {advice}")
        elif values is not None:
            setattr(rows, argument, texts(argument, values))
    for source in by_id:
        _add_by_id(rows, source)
    rows.reader = _options.reader(options)
    return rows
