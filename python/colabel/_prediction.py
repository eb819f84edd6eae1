"""A label for each row."""

from collections import Counter
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from colabel._backend import native
from colabel._types import Data
from colabel.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

#: The classes that a summary lists.
_LISTED = 40


class Candidates(NamedTuple):
    """The six most likely labels of each row, best first. A row that has fewer ends with None and 0."""

    labels: NDArray[np.object_]
    scores: NDArray[np.float32]


def _decoded(coded: tuple[list[str], bytearray]) -> NDArray[np.object_]:
    texts, codes = coded
    return np.array([text or None for text in texts], dtype=object)[np.frombuffer(codes, np.uint32)]


class Prediction:
    """The label of each row, in the rows' order."""

    #: Each row's class as text, "unknown" if it is of none, or None if it is less sure than `min_confidence`.
    labels: NDArray[np.object_]
    #: The chance that each label is right.
    confidence: NDArray[np.float32]
    #: "given", "inferred", "peer" for a class that only peers had labelled, or "doubtful".
    origin: NDArray[np.object_]

    def __init__(self, inner: "native.Prediction | native.Finished") -> None:
        self._inner = inner
        labels, confidence, origin = inner.verdicts()
        self.labels = _decoded(labels)
        self.confidence = np.frombuffer(confidence, np.float32)
        self.origin = _decoded(origin)

    def __len__(self) -> int:
        return len(self.labels)

    def __reduce__(self) -> str | tuple[Any, ...]:
        raise TypeError("a result holds its rows and cannot be pickled; pickle its `labels`, `to_pandas()` or `model`")

    @cached_property
    def ids(self) -> NDArray[np.object_]:
        """Each row's id, as text."""
        return np.array(self._inner.ids(), dtype=object)

    @cached_property
    def candidates(self) -> Candidates:
        """The most likely labels of each row, with their chances."""
        labels, scores = self._inner.candidates()
        return Candidates(_decoded(labels).reshape(len(self), -1), np.frombuffer(scores, np.float32).reshape(len(self), -1))

    @property
    def notes(self) -> list[str]:
        """What you should know, such as columns that were left out."""
        assert isinstance(self._inner, native.Prediction)
        return self._inner.notes()

    def to_pandas(self) -> "pd.DataFrame":
        """The columns of labels.csv."""
        import pandas as pd

        return pd.DataFrame({"id": self.ids, "label": self.labels, "confidence": self.confidence, "origin": self.origin})

    def annotate(self, adata: Data, key: str = "colabel") -> None:
        """Write `obs[key]`, `obs[key + "_confidence"]` and `obs[key + "_origin"]` of the AnnData that was labelled."""
        import pandas as pd

        if not self._is_in_order_of(adata):
            raise InputError("`adata` has other cells than those that were labelled, or has them in another order")
        adata.obs[key] = pd.Categorical(self.labels)
        adata.obs[f"{key}_confidence"] = self.confidence
        adata.obs[f"{key}_origin"] = pd.Categorical(self.origin)

    def _is_in_order_of(self, adata: Data) -> bool:
        cells = adata.obs_names.str.strip()
        if set(cells) == set(self.ids):
            return np.array_equal(self.ids, cells)
        # The ids may have come from a column, and cells that were labelled as a bare matrix are known only by their order.
        others = [*(adata.obs[name] for name in adata.obs), np.arange(adata.n_obs)]
        return any(np.array_equal(self.ids, column.astype(str)) for column in others)

    def _heading(self) -> str:
        return f"{np.count_nonzero(self.origin != 'doubtful')} rows labelled"

    def _table(self) -> list[list[str]]:
        counts = Counter(label for label in self.labels if label is not None)
        return [["class", "rows"], *([label, str(rows)] for label, rows in sorted(counts.items()))]

    def __repr__(self) -> str:
        counts = {name: int(rows) for name, rows in self._table()[1 : _LISTED + 1]}
        return "\n".join([f"{self._heading()}: {counts}", *(f"Note: {note}" for note in self.notes)])

    def _repr_html_(self) -> str:
        header, *classes = self._table()
        if len(classes) > _LISTED + 1:
            classes[_LISTED:-1] = [[f"and {len(classes) - _LISTED - 1} more"]]
        lines = ["".join(f"<th>{name}</th>" for name in header)]
        lines += ["".join(f"<td>{escape(cell)}</td>" for cell in line) for line in classes]
        table = "".join(f"<tr>{line}</tr>" for line in lines)
        notes = "".join(f"<p>Note: {escape(note)}</p>" for note in self.notes)
        # The class keeps a notebook from setting a label such as $5-$10 as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(self._heading())}</p><table>{table}</table>{notes}</div>'
