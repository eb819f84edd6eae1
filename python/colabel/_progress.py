"""Shows the native module's progress."""

import logging
import sys
import time
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NoReturn, Self

from colabel.errors import ColabelWarning

if TYPE_CHECKING:
    from tqdm import tqdm

#: Work that takes less than this many seconds shows no bar.
_BRIEF = 1.0
_WITH_STEPS = "{desc} {bar:30} {n}/{total} ({elapsed})"
_WITHOUT_STEPS = "{desc} ({elapsed})"


class Watcher:
    """Hears from one call, on the caller's thread."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._is_shown = options.get("progress", True)
        self._began = time.monotonic()
        self._bar: tqdm[NoReturn] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def show(self, phase: str, done: int, total: int) -> None:
        """Called many times a second. `total` is 0 for a phase that has no steps."""
        if not self._is_shown or time.monotonic() - self._began < _BRIEF:
            return
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(desc=phase, bar_format=_WITHOUT_STEPS, leave=False, mininterval=0.5, miniters=0)
        self._bar.bar_format = _WITH_STEPS if total else _WITHOUT_STEPS
        self._bar.total = total or None
        self._bar.set_description_str(phase, refresh=False)
        self._bar.n = done
        self._bar.update(0)

    def tell(self, text: str, is_warning: bool) -> None:
        """Passes on something that happened."""
        if is_warning:
            warnings.warn(text, ColabelWarning, stacklevel=3)
            return
        logging.getLogger("colabel").info("%s", text)
        if self._is_shown:
            from tqdm import tqdm

            tqdm.write(text, file=sys.stderr)
