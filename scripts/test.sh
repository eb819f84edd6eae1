#!/bin/sh
# Runs every test, after installing what they need: libtorch in .libtorch, Python packages in .venv, and Chromium.
set -eu
cd "$(dirname "$0")/.."
scripts/system-packages.sh chromium=chromium c++=g++
[ -x .venv/bin/pip ] || python3 -m venv .venv
.venv/bin/pip install --quiet --requirement scripts/requirements.txt
LIBTORCH=$(scripts/libtorch.sh)
export LIBTORCH

# The tests do real numerical work, which is too slow unoptimised.
cargo test --locked --release --features torch
target=$(cd "${CARGO_TARGET_DIR:-target}" && pwd)
PATH="$target/release:$PATH" .venv/bin/pytest --quiet -p no:cacheprovider tests
