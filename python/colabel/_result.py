"""What labelling a site's rows gives."""

import json
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from colabel._backend import native
from colabel._model import Model
from colabel._prediction import Prediction
from colabel._progress import Watcher
from colabel._types import Data, FilePath


class Question(NamedTuple):
    """A row that is worth a person's time."""

    #: Its place in the data, from 0.
    row: int
    id: str
    suggested: str
    confidence: float
    runner_up: str | None
    #: Its given label, which looks wrong.
    given: str | None


class Result(Prediction):
    """A site's rows with their labels, from its own labels and its peers' lessons."""

    _inner: "native.Finished"

    def __init__(self, inner: "native.Finished", progress: bool) -> None:
        super().__init__(inner)
        self._shown = {"progress": progress}

    @cached_property
    def _summary(self) -> tuple[str, str]:
        with Watcher(self._shown) as watcher:
            return self._inner.summary(watcher)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The figures of summary.json."""
        return dict(json.loads(self._summary[1]))

    @property
    def notes(self) -> list[str]:
        """What you should know, such as columns that were left out."""
        return list(self.summary["notes"])

    @cached_property
    def review(self) -> list[Question]:
        """The rows whose answers would teach the most, best first. Pass the answers as `corrections`."""
        return [Question(**fields) for fields in self._inner.review()]

    @cached_property
    def clusters(self) -> NDArray[np.uint32]:
        """Each unknown row's cluster, from 1 for the largest, as in discovered.csv. Every other row has 0."""
        return np.frombuffer(self._inner.clusters(), np.uint32)

    @cached_property
    def aligned(self) -> NDArray[np.float32]:
        """The rows in the space that the sites share, with named columns sorted by name.

        They are worked out on first use, so an array that was labelled must not change before then.
        """
        rows = np.empty((len(self), self._inner.aligned_width()), np.float32)
        with Watcher(self._shown) as watcher:
            self._inner.align_into(rows, watcher)
        return rows

    @cached_property
    def model(self) -> Model:
        """What labels new rows."""
        return Model(self._inner.model())

    def annotate(self, adata: Data, key: str = "colabel") -> None:
        """Write the labels to `obs[key]`, with `key_confidence` and `key_origin` beside it, and `aligned` to `obsm["X_key"]`."""
        aligned = self.aligned
        super().annotate(adata, key)
        adata.obsm[f"X_{key}"] = aligned

    def save(self, out: FilePath, *, parquet: bool = False) -> None:
        """Write the command's output folder, with labels.csv, the model and report.html."""
        with Watcher(self._shown) as watcher:
            self._inner.save(out, parquet, watcher)

    def _heading(self) -> str:
        return repr(self).partition("\n")[0]

    def _table(self) -> list[list[str]]:
        lines = [["class", "rows", "given", "confidence", "taught by"]]
        for each in self.summary["classes"]:
            confidence = "" if each["confidence"] is None else f"{each['confidence']:.2f}"
            lines.append([each["name"], str(each["rows"]), str(each["given"]), confidence, ", ".join(each["taught_by"])])
        return lines

    def __repr__(self) -> str:
        return self._summary[0].rstrip()
