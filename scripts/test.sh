#!/bin/sh
# Runs every test, after installing what they need: libtorch in .libtorch, Python packages in .venv, and Chromium.
set -eu
cd "$(dirname "$0")/.."
scripts/system-packages.sh chromium=chromium c++=g++
[ -x .venv/bin/pip ] || python3 -m venv .venv
.venv/bin/pip install --quiet --requirement scripts/requirements.txt
LIBTORCH=$(scripts/libtorch.sh)
export LIBTORCH

# The ignored tests are those that are slow, or need more than cargo.
cargo test --locked --release --features torch --lib --tests -- --include-ignored
cargo test --locked --release --features torch --doc
cargo run --locked --release --features torch --quiet --example library
target=$(cd "${CARGO_TARGET_DIR:-target}" && pwd)
PATH="$target/release:$PATH" .venv/bin/pytest --quiet -p no:cacheprovider tests
