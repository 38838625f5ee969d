name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  version:
    runs-on: ubuntu-24.04
    outputs:
      rust: ${{ steps.read.outputs.rust }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: read
        name: Compare the tag with Cargo.toml
        run: |
          version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::the tag is $GITHUB_REF_NAME, but Cargo.toml has the version $version"
            exit 1
          fi
          sed -n 's/^rust-version = "\(.*\)"/rust=\1/p' Cargo.toml >> "$GITHUB_OUTPUT"

  archive:
    needs: version
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.runner }}
    env:
      RUSTUP_TOOLCHAIN: ${{ needs.version.outputs.rust }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: make dist
      - name: Run the demo from the archive
        run: |
          tar -xzf target/dist/*.tar.gz -C "$RUNNER_TEMP"
          cd "$RUNNER_TEMP"/lakegate-*/
          examples/demo.sh ./lakegate demo
      - uses: actions/upload-artifact@v5
        with:
          name: archive-${{ matrix.runner }}
          path: target/dist/
          if-no-files-found: error

  wheel:
    needs: version
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, flags: --zig --compatibility manylinux2014}
          - {runner: ubuntu-24.04-arm, flags: --zig --compatibility manylinux2014}
          - {runner: macos-15, flags: ""}
    runs-on: ${{ matrix.runner }}
    env:
      RUSTUP_TOOLCHAIN: ${{ needs.version.outputs.rust }}
      WHEEL_FLAGS: ${{ matrix.flags }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: make wheel
      - name: Run the demo from the wheel
        run: |
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install target/dist/*.whl
          examples/demo.sh "$RUNNER_TEMP/venv/bin/lakegate" "$RUNNER_TEMP/demo"
      - uses: actions/upload-artifact@v5
        with:
          name: wheel-${{ matrix.runner }}
          path: target/dist/
          if-no-files-found: error

  lambda:
    needs: version
    strategy:
      matrix:
        include:
          - {arch: x86_64, target: x86_64-unknown-linux-gnu}
          - {arch: arm64, target: aarch64-unknown-linux-gnu}
    runs-on: ubuntu-24.04
    env:
      ARCH: ${{ matrix.arch }}
      RUST_TARGET: ${{ matrix.target }}
      RUSTUP_TOOLCHAIN: ${{ needs.version.outputs.rust }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$RUST_TARGET"
      - run: make dist-stack
      - name: Name each zip after its function
        run: |
          cd target/dist
          for built in ../lambda/*/bootstrap.zip; do
            zip="lakegate-${GITHUB_REF_NAME#v}-lambda-$(basename "$(dirname "$built")")-$ARCH.zip"
            cp "$built" "$zip"
            sha256sum "$zip" > "$zip.sha256"
          done
      - uses: actions/upload-artifact@v5
        with:
          name: lambda-${{ matrix.arch }}
          path: target/dist/
          if-no-files-found: error

  publish:
    needs: [archive, wheel, lambda]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
