# A tag such as v0.1.0 drafts a release. Started by hand, it only builds and tests.
name: Release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  build:
    runs-on: ubuntu-24.04
    # What is built here runs with glibc 2.28 or later.
    container: quay.io/pypa/manylinux_2_28_x86_64
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@1.95.0
      - name: Build the wheel
        run: |
          python3.11 -m pip wheel --no-deps --wheel-dir plain .
          auditwheel repair --wheel-dir dist plain/*.whl
      - name: Test the wheel
        run: |
          python3.11 -m venv "$RUNNER_TEMP/wheel"
          "$RUNNER_TEMP/wheel/bin/pip" install dist/*.whl
          "$RUNNER_TEMP/wheel/bin/python" -I -c 'import warpsim'
          "$RUNNER_TEMP/wheel/bin/warpsim" run examples/nvidia.toml examples/amd.toml
      - name: Pack the command
        run: |
          command="$RUNNER_TEMP/wheel/bin/warpsim"
          version=$("$command" --version | cut -d ' ' -f 2)
          test "$GITHUB_REF_TYPE" != tag || test "$GITHUB_REF_NAME" = "v$version"
          name="warpsim-$version-x86_64-linux"
          mkdir -p "$name/completions"
          cp "$command" README.md LICENSE-* "$name"
          cp sim/data/LICENSE "$name/LICENSE-BSD"
          for shell in bash zsh fish; do "$command" completions "$shell" > "$name/completions/warpsim.$shell"; done
          tar -czf "dist/$name.tar.gz" "$name"
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist
  action:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: ./
      - run: warpsim run examples/nvidia.toml examples/amd.toml
  draft:
    if: github.ref_type == 'tag'
    needs: [build, action]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - name: Pack the VS Code extension
        working-directory: editors/vscode
        run: npx --yes @vscode/vsce@3 package --allow-missing-repository --skip-license --out ../../dist/
      - name: Draft the release
        working-directory: dist
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum warpsim* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./*
