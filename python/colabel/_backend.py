"""The native module: that of colabel-torch, which can do more, if it is installed."""

import atexit
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING or find_spec("colabel_torch") is None:
    import colabel._native as native
else:
    import colabel_torch._native as native

__all__ = ["native"]

# Work that Ctrl-C stopped may still be reading an array, which the interpreter is about to free.
atexit.register(native.wait_for_stopped_work)
