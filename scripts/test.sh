#!/bin/sh
# Runs every test, after installing what they need: libtorch in .libtorch, Python packages in .venv, two browsers, Java and faketime.
set -eu
cd "$(dirname "$0")/.."
scripts/system-packages.sh chromium=chromium firefox-esr=firefox-esr c++=g++ faketime=faketime java=default-jre-headless
[ -x .venv/bin/pip ] || python3 -m venv .venv
.venv/bin/pip install --quiet --requirement scripts/requirements.txt
LIBTORCH=$(scripts/libtorch.sh)
export LIBTORCH

# The ignored tests are those that are slow, or need more than cargo.
cargo test --locked --release --features torch --lib --tests -- --include-ignored
cargo test --locked --release --features torch --doc
cargo run --locked --release --features torch --quiet --example library

# The Python tests compare the wheels with the command that cargo built.
target=$(cd "${CARGO_TARGET_DIR:-target}" && pwd)
PATH="$target/release:$PWD/.venv/bin:$PATH"
rm -f dist/colabel*.whl
scripts/wheels.sh
pip uninstall --quiet --yes colabel colabel-torch
pip install --quiet --no-index dist/colabel-*.whl
pytest --quiet -p no:cacheprovider tests/python
pip install --quiet --no-index dist/colabel_torch-*.whl
pytest --quiet -p no:cacheprovider tests/python/with_torch.py
