#!/bin/sh
# Builds the wheels colabel and colabel-torch into dist, with any further arguments passed to maturin.
#
# It needs Rust, a C++ compiler and maturin; the wheels need none of those. libtorch is LIBTORCH, or else that of the
# PyTorch 2.11 that `python` has.
set -eu
cd "$(dirname "$0")/.."
LIBTORCH=${LIBTORCH:-$(python -c 'import torch; print(torch.__path__[0])')}
export LIBTORCH

maturin build --release --out dist "$@"

# A wheel takes licences only from its own folder.
cp LICENSE python/torch
[ ! -e NOTICES.txt ] || cp NOTICES.txt python/torch
cd python/torch
maturin build --release --out ../../dist "$@"
