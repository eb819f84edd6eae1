"""The keyword arguments. Each means what the command's flag of that name does, and has its default."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict

import numpy as np

from colabel._texts import names
from colabel._types import ById, Column, FilePath
from colabel.errors import InputError


class _Machine(TypedDict, total=False):
    #: Whether work that takes over a second shows a bar on standard error. The default is True.
    progress: bool
    #: Where libtorch runs.
    device: Literal["auto", "cpu", "cuda"]


class _Backbone(TypedDict, total=False):
    #: The network that turns pictures into features.
    backbone: Literal["dinov2-small", "resnet50"]
    #: A folder with its model.safetensors, in place of the download.
    weights: FilePath


class PictureOptions(_Machine, _Backbone, total=False):
    """How pictures become rows."""

    #: Label each picture with the name of its subfolder.
    labels_from_folders: bool


class _Reading(TypedDict, total=False):
    #: Columns to leave out.
    ignore: str | Iterable[str]
    #: Columns that are features although they look like ids, or the list column that is the features.
    keep: str | Iterable[str]
    #: Labels that mean "unlabelled", such as -1 or "Unknown". With "", only None, NaN and empty text do.
    unlabelled: str | int | Iterable[str | int]
    #: Match features with the peer's by position, not by name.
    by_position: bool
    #: A name for the model that made the features. The peer's must be the same.
    extractor: str
    #: Whether a file's first line names its columns.
    header: bool
    #: The sheet of a workbook.
    sheet: str
    #: The array of a .npz or .safetensors file.
    array: str
    #: How a labels file lines up with data that has no ids.
    line_up: Literal["order", "number"]
    #: A file's decimal separator.
    decimal: Literal["point", "comma"]


class ReadOptions(PictureOptions, _Reading, total=False):
    """How data is read."""

    #: Each row's id, or their column. By default the `id` column, the index, `obs_names`, or the row's number.
    ids: Column
    #: Each row's patient, person or track, or their column. By default a table's `group` column.
    groups: Column
    #: Labels by id that win over `labels`: a mapping, or a file such as a review's corrections.csv.
    corrections: ById
    #: The folder in which each row's id is the path of its picture, for the review to show.
    pictures: FilePath
    #: The layer of AnnData that holds the features, in place of `X`.
    layer: str
    #: The entry of AnnData's `obsm` that holds them.
    use_rep: str


class _Method(TypedDict, total=False):
    #: Each class is one vehicle, animal or person.
    identities: bool
    #: The fewest distinct rows in a cell.
    min_cell: int
    rounds: int
    lambda_c: float
    lambda_m: float
    lambda_g: float
    lambda_u: float
    margin: float
    pull: float
    no_distances: bool
    no_entropy_filter: bool
    seed: int


class _Naming(TypedDict, total=False):
    #: The peer's name for each of some classes here.
    alias: Mapping[str, str] | str | Iterable[str]
    #: Classes whose names and rows are kept out of every session.
    private: str | int | Iterable[str | int]


class _Choices(TypedDict, total=False):
    #: How the columns are brought to one scale.
    scale: Literal["auto", "rows", "columns"]
    #: Every row is of a class that some site has labelled.
    no_unknown: bool
    #: With `identities`, each track here is a different individual.
    one_to_one: bool
    #: With `identities`, give an id to each track that nobody labelled, and match those across the cameras.
    new_ids: bool
    #: Refine the result with GLC.
    adapt: bool
    #: A label that is less confident than this becomes None.
    min_confidence: float
    #: The data set's name, where a home or a peer's daemon has several.
    dataset: str


class Options(ReadOptions, _Method, _Naming, _Choices, total=False):
    """How data is read and labelled. docs/method.md explains the method's settings."""


class _Steps(TypedDict, total=False):
    recipe: Literal["steady", "paper"]
    epochs: int
    batch_size: int
    learning_rate: float
    #: The normalised entropy from which a row is unknown.
    omega: float
    seed: int
    #: How many of the backbone's last blocks to fine-tune, on a folder of pictures.
    tune_blocks: int


class _Training(_Steps, total=False):
    label_smoothing: float
    dropout: float


class _Adapting(_Steps, total=False):
    eta: float
    local_weight: float
    rho: float
    neighbours: int
    target_classes: int
    sample: int


class TrainOptions(ReadOptions, _Training, total=False):
    """How a GLC source model is trained. docs/glc.md explains the settings."""


class AdaptOptions(ReadOptions, _Adapting, total=False):
    """How a GLC source model is adapted. docs/glc.md explains the settings."""


def checked(options: Mapping[str, Any], allowed: type) -> dict[str, Any]:
    """The `options` that are not None, unless one is not among the `allowed`."""
    for name in options.keys() - allowed.__annotations__.keys():
        from difflib import get_close_matches

        hints = "".join(f"; is it {near!r}?" for near in get_close_matches(name, allowed.__annotations__, n=1))
        raise TypeError(f"unexpected keyword argument {name!r}{hints}")
    return {name: value for name, value in options.items() if value is not None}


def _plain(name: str, value: object) -> object:
    if name in ("ignore", "keep", "unlabelled", "alias", "private"):
        return names(name, value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, str | int | float):
        raise InputError(f"`{name}` cannot be a {type(value).__name__}")
    return value


def _part(options: Mapping[str, Any], wanted: Iterable[str], space: str = "-") -> dict[str, object]:
    """Those of the `options` that are `wanted`, as the library spells them."""
    return {name.replace("_", space): _plain(name, options[name]) for name in wanted if name in options}


def reader(options: Mapping[str, Any]) -> str:
    """The library's `Reader`, as JSON."""
    read = _part(options, [*_Reading.__annotations__, "id_column", "label_column", "group_column"])
    embed = _part(options, _Backbone.__annotations__)
    return json.dumps({"read": read, "embed": embed, **_part(options, ["device", "labels_from_folders", "pictures"])})


def choices(options: Mapping[str, Any]) -> str:
    """The binding's `Choices`, as JSON."""
    method = _part(options, _Method.__annotations__)
    naming = _part(options, _Naming.__annotations__)
    return json.dumps({"method": method, "naming": naming, **_part(options, [*_Choices.__annotations__, "device"])})


def training(options: Mapping[str, Any]) -> str:
    """The library's `TrainSettings`, as JSON."""
    return json.dumps(_part(options, _Training.__annotations__, "_"))


def adapting(options: Mapping[str, Any]) -> str:
    """The library's `AdaptSettings`, as JSON."""
    return json.dumps(_part(options, _Adapting.__annotations__, "_"))
