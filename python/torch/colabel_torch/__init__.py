"""colabel's native module with GLC and pictures. Import `colabel`, which uses it."""

# The module links to libtorch, which this loads from wherever PyTorch is installed.
import torch  # noqa: F401
