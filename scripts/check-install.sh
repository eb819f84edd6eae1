#!/bin/sh
# Installs the committed code outside the checkout, with cargo from its crate and from git, and with pip from git, and
# runs each as a new user would.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# Sharing the checkout's build folder spares building every dependency twice more.
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$root/target}"

try() (
  PATH="$1/bin:$PATH"
  cd "$scratch"
  colabel demo
  "$2/examples/two-sites/run.sh"
  # The default build has no libtorch, and must say how to get it.
  colabel train none.csv --out none 2>&1 | grep -e '--features torch'
)

(cd "$root" && cargo package --locked --no-verify --allow-dirty --quiet)
mkdir "$scratch/crate"
tar -xzf "$CARGO_TARGET_DIR"/package/colabel-*.crate -C "$scratch/crate" --strip-components 1
cargo install --locked --quiet --path "$scratch/crate" --root "$scratch/from-crate"
try "$scratch/from-crate" "$scratch/crate"

git clone --quiet "$root" "$scratch/clone"
cargo install --locked --quiet --git "file://$scratch/clone" --root "$scratch/from-git"
try "$scratch/from-git" "$scratch/clone"

python3 -m venv "$scratch/venv"
"$scratch/venv/bin/pip" install --quiet "git+file://$scratch/clone"
# Once it is installed, nothing may need cargo or any other program.
(cd "$scratch" && PATH="$scratch/venv/bin" python "$scratch/clone/scripts/try_wheel.py")
echo "All three installs work."
