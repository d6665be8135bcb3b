name: Install warpsim
description: Builds this version of the warpsim command, keeps it in the cache, and puts it on PATH. It needs Linux and rustup.
runs:
  using: composite
  steps:
    - name: Identify the build
      id: build
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        sources=$(find Cargo.toml Cargo.lock build.rs gpus isa-amd isa-nvidia runtime sim src traces -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum)
        echo "key=warpsim-$(uname -m)-$(getconf GNU_LIBC_VERSION | tr ' ' -)-${sources%% *}" >> "$GITHUB_OUTPUT"
        echo "root=$RUNNER_TEMP/warpsim" >> "$GITHUB_OUTPUT"
        echo "$RUNNER_TEMP/warpsim/bin" >> "$GITHUB_PATH"
    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.build.outputs.root }}
        key: ${{ steps.build.outputs.key }}
    - name: Build
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
        rustup toolchain install "$version" --profile minimal --no-self-update
        cargo "+$version" install --locked --path . --root "$RUNNER_TEMP/warpsim" --target-dir "$RUNNER_TEMP/warpsim-build"
    # At once, since the job's own tests may fail.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.build.outputs.root }}
        key: ${{ steps.build.outputs.key }}
