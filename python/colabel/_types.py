"""The forms in which rows and their labels can be given."""

import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

FilePath: TypeAlias = str | os.PathLike[str]
#: A NumPy array, a SciPy sparse matrix, a pandas or Polars frame, an Arrow table, AnnData, an `Embedding` or a path.
#: Most of those packages are optional, so their types cannot be named.
Data: TypeAlias = Any
#: A column's name, or a value for each row.
Column: TypeAlias = str | Iterable[Any]
#: Labels by id: a mapping, or a file of `id,label`.
ById: TypeAlias = Mapping[Any, Any] | FilePath
Labels: TypeAlias = Column | ById


def is_a(value: object, package: str, name: str) -> bool:
    """Whether `value` is of a package's class. One that was never imported has made no value."""
    return isinstance(value, getattr(sys.modules.get(package), name, ()))


@dataclass(frozen=True, eq=False)
class Embedding:
    """The features of a folder of pictures. It can be passed wherever data can."""

    #: A row for each picture.
    features: NDArray[np.float32]
    #: Each picture's path within the folder.
    ids: list[str]
    #: The name of each picture's subfolder, with `labels_from_folders`.
    labels: list[str | None]
    #: Names the backbone and its weights. A peer's must be the same.
    extractor: str
    #: The pictures that were left out, and why.
    notes: list[str]

    def __repr__(self) -> str:
        return f"<colabel.Embedding of {len(self.ids)} pictures by {self.extractor}>"
