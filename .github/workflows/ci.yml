name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  # The oldest Rust that the crate supports. A newer one would bring new lints.
  RUST_VERSION: "1.95"

jobs:
  # Debian has Chromium and Firefox as ordinary packages, which Ubuntu does not.
  linux:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: scripts/install-packages apt=python3-venv
      - run: .ci/run

  # Neither has a real GPU: Windows runs DirectX 12 on WARP, and macOS has a virtual Metal device.
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: windows-latest
            install: choco install ffmpeg --no-progress
          - os: macos-latest
            install: brew install ffmpeg
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUST_VERSION" --profile minimal && rustup default "$RUST_VERSION"
      - run: ${{ matrix.install }}
      - run: scripts/test

  archive:
    needs: web
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-22.04
            target: x86_64-unknown-linux-gnu
          - os: windows-latest
            target: x86_64-pc-windows-msvc
            features: static-dxc
          - os: macos-latest
            target: aarch64-apple-darwin
          - os: macos-latest
            target: x86_64-apple-darwin
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
      FEATURES: ${{ matrix.features }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUST_VERSION" --profile minimal --target "$TARGET" && rustup default "$RUST_VERSION"
      - run: cargo build --release --locked --target "$TARGET" --features "$FEATURES"
      - uses: actions/download-artifact@v4
        with:
          name: flockfield-web
          path: from-web
      - name: Pack the program with its manual, its scenes and the web player
        run: |
          name=flockfield-$TARGET
          mkdir -p "$name" archives
          cp -R README.md LICENSE-* docs scenes examples "$name"
          tar -xzf from-web/flockfield-web.tar.gz && mv flockfield-web "$name/web"
          if [ "$RUNNER_OS" = Windows ]; then
            cp "target/$TARGET/release/flockfield.exe" "$name"
            7z a "archives/$name.zip" "$name"
          else
            cp "target/$TARGET/release/flockfield" "$name"
            tar -czf "archives/$name.tar.gz" "$name"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: flockfield-${{ matrix.target }}
          path: archives

  wheel:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-latest
            target: x86_64
          - os: windows-latest
            target: x64
          - os: macos-latest
            target: universal2-apple-darwin
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: ${{ env.RUST_VERSION }}
          manylinux: "2_28"
          args: --release --manifest-path python/Cargo.toml --out archives
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: archives

  web:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUST_VERSION" --profile minimal && rustup default "$RUST_VERSION"
      - run: mkdir archives && cd web && npm pack --pack-destination ../archives
      - run: cp -R web/dist flockfield-web && tar -czf archives/flockfield-web.tar.gz flockfield-web
      - uses: actions/upload-artifact@v4
        with:
          name: flockfield-web
          path: archives

  # A draft, for a maintainer to read and publish.
  release:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [linux, test, archive, wheel, web]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: archives
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" archives/* --draft --generate-notes --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
