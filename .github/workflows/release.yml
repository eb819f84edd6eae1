# Builds the wheels and the command for each system, tries them, and on a tag gathers them in a draft release.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  notices:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo install --locked --features cli cargo-about@0.9.3
      - run: >
          cargo about generate --locked --workspace --all-features --fail
          --config .github/notices/about.toml --output-file NOTICES.txt .github/notices/notices.hbs
      - uses: actions/upload-artifact@v4
        with:
          name: notices
          path: NOTICES.txt

  build:
    needs: notices
    strategy:
      fail-fast: false
      matrix:
        include:
          # In these containers the files need only glibc 2.28, as PyTorch's do.
          - system: linux-x86_64
            runner: ubuntu-24.04
            container: quay.io/pypa/manylinux_2_28_x86_64
          - system: linux-aarch64
            runner: ubuntu-24.04-arm
            container: quay.io/pypa/manylinux_2_28_aarch64
          - system: macos-arm64
            runner: macos-15
          - system: windows-x86_64
            runner: windows-2025
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    env:
      NAME: colabel-${{ matrix.system }}
      COMPATIBILITY: ${{ matrix.container && '--compatibility=manylinux_2_28' || '' }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          name: notices
      - if: matrix.container
        run: |
          curl --proto '=https' --silent --show-error --fail https://sh.rustup.rs | sh -s -- -y --default-toolchain none
          printf '%s\n' "$HOME/.cargo/bin" /opt/python/cp311-cp311/bin >> "$GITHUB_PATH"
      - if: ${{ !matrix.container }}
        uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal

      - name: Build the wheels
        run: |
          python -m pip install 'maturin~=1.16' torch==2.11.0
          scripts/wheels.sh ${COMPATIBILITY:+"$COMPATIBILITY"}
      - name: Build the command
        run: |
          cargo install --locked --path . --no-track --root "$NAME"
          cp LICENSE NOTICES.txt "$NAME"
          tar -czf "dist/$NAME.tar.gz" "$NAME"

      - name: Try them
        run: |
          "$NAME/bin/colabel" demo
          python -m pip install dist/colabel-*.whl
          python scripts/try_wheel.py
          python -m pip install dist/colabel_torch-*.whl pandas pillow pytest
          python -m pytest tests/python/with_torch.py
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.NAME }}
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: colabel-*
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --notes "See CHANGELOG.md." dist/*
        env:
          GH_TOKEN: ${{ github.token }}
