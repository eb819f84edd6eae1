#!/bin/sh
# Lints the release workflow, and type-checks the library, the command and the Python module for macOS and Windows.
#
# It needs Linux and micromamba, and installs its tools in .venv/other-systems.
set -eu
cd "$(dirname "$0")/.."
mac=aarch64-apple-darwin
windows=x86_64-pc-windows-msvc
rust=1.96.0
tools=$PWD/.venv/other-systems

scripts/system-packages.sh clang=clang llvm-lib=llvm shellcheck=shellcheck x86_64-w64-mingw32-gcc=gcc-mingw-w64-x86-64-win32
[ -x .venv/bin/pip ] || python3 -m venv .venv
.venv/bin/pip install --quiet 'cargo-zigbuild~=0.24' 'ziglang~=0.17'
[ -d "$tools" ] || micromamba create --quiet --yes --prefix "$tools" --channel conda-forge \
  actionlint "rust=$rust" "rust-std-$mac=$rust" "rust-std-$windows=$rust"
PATH="$tools/bin:$PWD/.venv/bin:$PATH"
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-target}/other-systems"

actionlint

# With doc-only, torch-sys compiles none of its C++.
checked="--locked --workspace --features torch,torch-sys/doc-only -- -D warnings"
# Nothing is linked, so the dependencies' C needs only some headers: zig has those of macOS, and MinGW stands in for MSVC.
# shellcheck disable=SC2086
cargo-zigbuild clippy --target $mac $checked
# shellcheck disable=SC2086
CC_x86_64_pc_windows_msvc=clang CFLAGS_x86_64_pc_windows_msvc=--target=x86_64-w64-windows-gnu \
  AR_x86_64_pc_windows_msvc=llvm-lib cargo clippy --target $windows $checked
