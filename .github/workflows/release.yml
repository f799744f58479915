# A tag such as v0.1.0 becomes a draft release with archives, checksums and krew manifests.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  archive:
    strategy:
      fail-fast: false
      matrix:
        # The Linux runner's glibc is the oldest that its archive runs on.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15-intel, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      - name: Keep line endings as they are committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install stable --profile minimal --no-self-update && rustup default stable
      - run: cargo archives
      - name: Run each plugin on its example, and each completer
        run: .ci/smoke target/release
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          # This finds nothing if the tag is not the version in Cargo.toml.
          path: dist/unstuck-${{ github.ref_name }}-*
          if-no-files-found: error

  publish:
    needs: archive
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: rustup toolchain install stable --profile minimal --no-self-update && rustup default stable
      - name: Write the checksums and the manifests
        run: |
          home=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY
          cargo archives --no-build --homepage "$home" --base-url "$home/releases/download/$GITHUB_REF_NAME"
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes \
            dist/unstuck-* dist/SHA256SUMS dist/plugins/*.yaml
