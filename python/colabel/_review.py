"""The live review."""

from typing import Self

from colabel._backend import native
from colabel._progress import Watcher
from colabel._result import Result


class Review:
    """A page that is served on this machine while Python goes on. It learns from each answer.

    It ends with `close`, at the end of a `with` block, or when nothing refers to it any more.
    """

    def __init__(self, inner: "native.LivePage", progress: bool) -> None:
        self._inner = inner
        self._shown = {"progress": progress}

    @property
    def address(self) -> str:
        """The page's address. Whoever has it on this machine can see the rows and answer."""
        return self._inner.address()

    def result(self) -> Result:
        """The labels with every answer so far."""
        with Watcher(self._shown) as watcher:
            return Result(self._inner.result(watcher), self._shown["progress"])

    def close(self) -> None:
        """Stop serving, and wait until the folder has the result of every answer."""
        with Watcher(self._shown) as watcher:
            self._inner.close(watcher)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<colabel.Review at {self.address}>"
