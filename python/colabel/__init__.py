"""Sites label their data together without sharing a row.

    result = colabel.label(features, labels)   # None marks a row that has no label
    result.labels, result.confidence

`simulate` tries several sites on one machine, `Site` meets real peers, and `Model` labels new rows.
`colabel.sklearn` has an estimator.
"""

from colabel._backend import native as _backend_module
from colabel._labelling import label, simulate
from colabel._model import Model, embed
from colabel._options import AdaptOptions, Options, PictureOptions, ReadOptions, TrainOptions
from colabel._prediction import Candidates, Prediction
from colabel._result import Question, Result
from colabel._review import Review
from colabel._site import Peer, Report, Site
from colabel._types import Embedding
from colabel.errors import ColabelError, ColabelWarning, FileError, InputError, NetworkError, PeerError, PrivacyError

__version__: str = _backend_module.VERSION

__all__ = [
    "AdaptOptions",
    "Candidates",
    "ColabelError",
    "ColabelWarning",
    "Embedding",
    "FileError",
    "InputError",
    "Model",
    "NetworkError",
    "Options",
    "Peer",
    "PeerError",
    "PictureOptions",
    "Prediction",
    "PrivacyError",
    "Question",
    "ReadOptions",
    "Report",
    "Result",
    "Review",
    "Site",
    "TrainOptions",
    "embed",
    "label",
    "simulate",
]
