"""Models that label new rows, and the features of pictures."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, Unpack

import numpy as np

from colabel._backend import native
from colabel._data import describe
from colabel._options import AdaptOptions, PictureOptions, ReadOptions, TrainOptions, adapting, checked, reader, training
from colabel._prediction import Prediction
from colabel._progress import Watcher
from colabel._types import Data, Embedding, FilePath, Labels


class Model:
    """Labels new rows with no peer. It comes from `Result.model`, `Model.load` or `Model.train`, and can be pickled.

    The model of a result holds a sample of the site's rows in few dimensions, so it is as private as they are.
    """

    def __init__(self, inner: "native.Model") -> None:
        self._inner = inner

    @staticmethod
    def load(folder: FilePath, *, device: Literal["auto", "cpu", "cuda"] = "auto") -> "Model":
        """Read the model in `folder`, or that of the result there. A GLC model runs on `device`."""
        with Watcher({}) as watcher:
            return Model(native.Model.load(folder, reader({"device": device}), watcher))

    @staticmethod
    def train(data: Data, labels: Labels | None = None, **options: Unpack[TrainOptions]) -> "Model":
        """Train a GLC source model on the labelled rows, for other sites to `adapt`. It needs colabel-torch."""
        given = checked(options, TrainOptions)
        with Watcher(given) as watcher:
            return Model(native.Model.train(describe(data, labels, given), training(given), watcher))

    @property
    def classes(self) -> list[str]:
        """The labels that it can give, besides "unknown"."""
        return self._inner.classes()

    def predict(
        self,
        data: Data,
        labels: Labels | None = None,
        *,
        no_unknown: bool = False,
        min_confidence: float = 0.0,
        **options: Unpack[ReadOptions],
    ) -> Prediction:
        """Label each row by itself, or with its track.

        Args:
            data: As for `colabel.label`.
            labels: Labels to keep. By default those of the `label` column, unless `ignore` names it.
            no_unknown: Every row is of one of the model's classes.
            min_confidence: A label that is less confident than this becomes None.
            **options: See `ReadOptions`.
        """
        given = checked(options, ReadOptions)
        inner = self._inner.without_unknown() if no_unknown else self._inner
        with Watcher(given) as watcher:
            return Prediction(inner.predict(describe(data, labels, given), min_confidence, watcher))

    def adapt(self, data: Data, *, no_unknown: bool = False, **options: Unpack[AdaptOptions]) -> "Model":
        """A copy of this GLC source model, adapted to unlabelled rows. With `no_unknown`, all are of its classes."""
        given = checked(options, AdaptOptions)
        with Watcher(given) as watcher:
            return Model(self._inner.adapt(describe(data, None, given), adapting(given), no_unknown, watcher))

    def save(self, out: FilePath) -> None:
        """Write the folder that `Model.load` and `colabel predict` read."""
        with Watcher({}) as watcher:
            self._inner.save(out, watcher)

    # A pickle holds the folder's files, so it opens in every release that opens the folder.
    def __getstate__(self) -> dict[str, bytes]:
        with TemporaryDirectory() as scratch:
            folder = Path(scratch, "model")
            self.save(folder)
            files = [path for path in folder.rglob("*.*") if not path.name.startswith(".")]
            return {path.relative_to(folder).as_posix(): path.read_bytes() for path in sorted(files)}

    def __setstate__(self, files: dict[str, bytes]) -> None:
        with TemporaryDirectory() as folder:
            for name, content in files.items():
                path = Path(folder, name)
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(content)
            self._inner = Model.load(folder)._inner

    def __repr__(self) -> str:
        return f"<colabel.Model of {len(self.classes)} classes>"


# A pickle names its class by the module, and the public name is the one that lasts.
Model.__module__ = "colabel"


def embed(folder: FilePath, **options: Unpack[PictureOptions]) -> Embedding:
    """Turn the JPEG, PNG and WebP pictures in and below `folder` into features. It needs colabel-torch."""
    given = checked(options, PictureOptions)
    with Watcher(given) as watcher:
        fields = native.embed(folder, reader(given), watcher)
    features = np.frombuffer(fields.pop("features"), np.float32).reshape(len(fields["ids"]), -1)
    return Embedding(features, **fields)
