"""colabel at one site, as a scikit-learn estimator."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from colabel import Prediction, label
from colabel._texts import texts
from colabel._types import Data


class ColabelClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A semi-supervised classifier that can stand in for `LabelSpreading`. In `y`, -1 or None marks an unlabelled row.

    Args:
        unknown_label: The class of rows that belong to no other. By default there is none.
        scale: How the columns are brought to one scale.
        random_state: The seed. Every fit with the same one gives the same model.

    Attributes:
        classes_: The classes, with `unknown_label` among them.
        transduction_: The class of each row that it was fitted on.
        model_: The `colabel.Model`, whose labels are places in `classes_`.
    """

    def __init__(
        self,
        *,
        unknown_label: str | int | None = None,
        scale: Literal["auto", "rows", "columns"] = "auto",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.unknown_label = unknown_label
        self.scale = scale
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _classes(self, known: NDArray[Any]) -> NDArray[Any]:
        if len(known) == 0:
            raise ValueError("no row of `y` has a class")
        if known.dtype.kind == "O":
            # Only the marks of unlabelled rows may have made these objects.
            known = np.array(known.tolist(), dtype=object if isinstance(known[0], str) else None)
        check_classification_targets(known)
        classes = np.unique(known)
        if self.unknown_label is None:
            return classes
        if isinstance(self.unknown_label, str) != isinstance(classes[0], str):
            raise ValueError("`unknown_label` must be text if the classes are, and a number if they are numbers")
        return np.unique(np.append(classes, self.unknown_label))

    def _names(self) -> NDArray[np.object_]:
        """What the model calls each class."""
        names = np.arange(len(self.classes_)).astype(str).astype(object)
        if self.unknown_label is not None:
            names[self.classes_ == self.unknown_label] = "unknown"
        return names

    def _places(self, labels: NDArray[np.object_]) -> NDArray[np.intp]:
        places = {name: place for place, name in enumerate(self._names())}
        return np.array([places[name] for name in labels], dtype=np.intp)

    def fit(self, X: Data, y: Data) -> Self:
        """Label the rows of `X`, and keep the model that labels others."""
        X = validate_data(self, X, accept_sparse="csr")
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        y = column_or_1d(y, warn=True)
        check_consistent_length(X, y)
        # Among numbers, scikit-learn asks that NaN be refused. Among texts, it is how pandas marks a gap.
        marks = ("-1", "") if y.dtype.kind == "O" else ("-1",)
        is_known = np.array([name not in marks for name in texts("y", y)], dtype=bool)
        self.classes_ = self._classes(y[is_known])
        labels = np.full(len(y), None, dtype=object)
        labels[is_known] = self._names()[np.searchsorted(self.classes_, y[is_known])]
        seed = self.random_state or 0
        result = label(
            X,
            labels,
            unlabelled="",
            no_unknown=self.unknown_label is None,
            scale=self.scale,
            seed=int(seed.randint(1 << 31) if isinstance(seed, np.random.RandomState) else seed),
            progress=False,
        )
        self.transduction_ = self.classes_[self._places(result.labels)]
        self.model_ = result.model
        return self

    def _predict(self, X: Data) -> Prediction:
        check_is_fitted(self)
        return self.model_.predict(validate_data(self, X, accept_sparse="csr", reset=False), progress=False)

    def predict(self, X: Data) -> NDArray[Any]:
        """The most likely class of each row."""
        places = self._places(self._predict(X).labels)
        return np.asarray(self.classes_[places])

    def predict_proba(self, X: Data) -> NDArray[np.float64]:
        """The chance of each class for each row. What its likeliest few leave over is spread evenly."""
        labels, scores = self._predict(X).candidates
        chances = np.zeros((len(labels), len(self.classes_)))
        rows, ranks = np.nonzero(scores)
        chances[rows, self._places(labels[rows, ranks])] = scores[rows, ranks]
        chances += np.maximum(1 - chances.sum(axis=1, keepdims=True), 0) / len(self.classes_)
        chances /= chances.sum(axis=1, keepdims=True)
        return chances
