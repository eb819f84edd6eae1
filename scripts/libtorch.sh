#!/bin/sh
# Installs the libtorch that tch 0.24 pairs with, and prints the value for LIBTORCH:
#
#     export LIBTORCH="$(scripts/libtorch.sh [FOLDER])"
#
# FOLDER is .libtorch in the repository unless given. A finished install is left alone.
# Needs Linux, and python3 with pip.
set -eu

version=2.11.0
folder=${1:-"$(dirname "$0")/../.libtorch"}
mkdir -p "$folder"
folder=$(cd "$folder" && pwd)

if [ ! -e "$folder/installed-$version" ]; then
    # PyTorch's wheel holds libtorch. Even on a CPU it loads the CUDA runtime and CUPTI, but none of the
    # other CUDA libraries, which are several gigabytes.
    python3 -m pip install --quiet --no-deps --no-compile --upgrade --target "$folder" \
        "torch==$version" nvidia-cuda-runtime==13.0.96 nvidia-cuda-cupti==13.0.85 >&2
    touch "$folder/installed-$version"
fi
echo "$folder/torch"
