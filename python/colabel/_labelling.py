"""Labelling on one machine, with no home."""

from collections.abc import Sequence
from typing import Any, Unpack

from colabel._backend import native
from colabel._data import Rows, describe
from colabel._options import Options, checked, choices
from colabel._progress import Watcher
from colabel._result import Result
from colabel._types import Data, Labels
from colabel.errors import InputError

#: The arguments of `simulate` that differ between sites.
_OF_EACH_SITE = ("labels", "ids", "groups", "corrections")


def label(data: Data, labels: Labels | None = None, **options: Unpack[Options]) -> Result:
    """Label every row, or mark it unknown, from the few that have labels. `Site.label` uses peers' lessons too.

    Args:
        data: A NumPy array, a SciPy sparse matrix, a pandas or Polars frame, an Arrow table, AnnData or a path.
        labels: A label or None for each row, a column's name, a mapping from ids to labels, or a file of `id,label`.
            By default it is the `label` column.
        **options: See `Options`.

    Raises:
        InputError: The data or an option is wrong.
    """
    given = checked(options, Options)
    with Watcher(given) as watcher:
        return Result(native.label(describe(data, labels, given), choices(given), watcher), given.get("progress", True))


def _sites(data: Sequence[Data], given: dict[str, Any]) -> list[Rows]:
    if not isinstance(data, list | tuple):
        raise InputError(f"`data` is a {type(data).__name__}; give a list with the data of each site")
    varying = {name: given[name] for name in _OF_EACH_SITE if name in given and not isinstance(given[name], str)}
    for name, values in varying.items():
        if not isinstance(values, list | tuple) or len(values) != len(data):
            raise InputError(f"`{name}` must be one column's name, or a list with an entry for each of the {len(data)} sites")
    sites = []
    for number, rows in enumerate(data):
        own = given | {name: values[number] for name, values in varying.items()}
        own = {name: value for name, value in own.items() if value is not None}
        try:
            sites.append(describe(rows, own.pop("labels", None), own))
        except InputError as error:
            raise InputError(f"data[{number}]: {error}") from None
    return sites


def simulate(
    data: Sequence[Data], labels: str | Sequence[Labels | None] | None = None, **options: Unpack[Options]
) -> list[Result]:
    """Label from 2 to 26 sites together. Every pair meets, through the messages that real peers would exchange.

    Args:
        data: Each site's data, as for `label`. Results call the sites "a", "b" and so on.
        labels: One column's name, or a list with each site's labels. So are `ids`, `groups` and `corrections`.
        **options: See `Options`.

    Returns:
        Each site's result.

    Raises:
        InputError: The data or an option is wrong.
        PeerError: Two sites' features do not fit together.
    """
    given = checked(options, Options)
    sites = _sites(data, given if labels is None else given | {"labels": labels})
    with Watcher(given) as watcher:
        return [Result(inner, given.get("progress", True)) for inner in native.simulate(sites, choices(given), watcher)]
