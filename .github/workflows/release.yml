# A tag such as v1.2.3 builds, tests and publishes. Started by hand on a branch, it stops after packing.
name: release

on:
  push:
    tags: ['v*']
  workflow_dispatch:

permissions:
  contents: read

concurrency: release

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: '1.95'

jobs:
  build:
    name: ${{ matrix.platform }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: darwin-arm64, triple: aarch64-apple-darwin, runner: macos-15 }
          - { platform: darwin-x64, triple: x86_64-apple-darwin, runner: macos-15-intel }
          - { platform: linux-arm64-gnu, triple: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { platform: linux-arm64-musl, triple: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm }
          - { platform: linux-x64-gnu, triple: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { platform: linux-x64-musl, triple: x86_64-unknown-linux-musl, runner: ubuntu-24.04 }
          - { platform: win32-arm64-msvc, triple: aarch64-pc-windows-msvc, runner: windows-11-arm }
          - { platform: win32-x64-msvc, triple: x86_64-pc-windows-msvc, runner: windows-2025 }
    env:
      ADDON: mountkeep.${{ matrix.platform }}.node
    steps:
      - name: Keep line endings as they are committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          package-manager-cache: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target ${{ matrix.triple }}
      - name: Install cargo-zigbuild
        if: runner.os == 'Linux'
        run: |
          python3 -m venv "$RUNNER_TEMP/zig"
          "$RUNNER_TEMP/zig/bin/pip" install cargo-zigbuild==0.24.1 ziglang==0.15.2
          echo "$RUNNER_TEMP/zig/bin" >> "$GITHUB_PATH"

      # Linux is linked by cargo-zigbuild, which can aim at a C library other than the builder's.
      - name: Build the addon
        env:
          TARGET: ${{ matrix.triple }}${{ endsWith(matrix.platform, '-gnu') && '.2.17' || '' }}
        run: npm run build:addon -- --release --target "$TARGET" ${{ runner.os == 'Linux' && '--cross-compile' || '' }} -- --locked
      - run: npm run build:js
      - name: Check that glibc 2.17 is enough
        if: endsWith(matrix.platform, '-gnu')
        run: |
          newest=$(objdump -T "$ADDON" | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -1)
          echo "Needs $newest"
          printf '%s\n' "$newest" GLIBC_2.17 | sort -V -C
      - uses: actions/upload-artifact@v4
        with:
          name: addon-${{ matrix.platform }}
          path: ${{ env.ADDON }}
          if-no-files-found: error

      - name: Test the addon that will be published
        if: ${{ !endsWith(matrix.platform, '-musl') }}
        # Without CI, a test skips where it lacks root or a test disk. The job `suite` has those.
        run: |
          unset CI
          cargo test --locked
          npx vitest run
      - name: Try the addon on Alpine
        if: endsWith(matrix.platform, '-musl')
        run: |
          docker run --rm --volume "$PWD:/mountkeep" --workdir /mountkeep/__test__/install/host node:22-alpine \
            sh -c 'node imports.mjs && node requires.cjs && node workers.mjs'

  suite:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 20
          package-manager-cache: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: npm run test:git-install
      - name: Lint and test as root, with nothing skipped
        run: sudo --preserve-env env "PATH=$PATH" .ci/run

  pack:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          package-manager-cache: false
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(node -p 'require("./package.json").version')"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: actions/download-artifact@v5
        with:
          pattern: addon-*
          merge-multiple: true
          path: addons
      # For the JavaScript. The debug addon only gives its declarations, and is not packed.
      - run: npm run build:debug
      # Provenance is refused unless the manifest names the repository that built it.
      - run: npm run pack:release -- --all --addons addons --repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - uses: actions/upload-artifact@v4
        with:
          name: tarballs
          path: release/*.tgz
          if-no-files-found: error

  # Runs none of the project's code or dependencies, since it may publish.
  publish:
    if: github.ref_type == 'tag'
    needs: [pack, suite]
    runs-on: ubuntu-24.04
    environment: npm
    permissions:
      id-token: write
    steps:
      - id: registry
        run: echo "url=$(npm config get registry)" >> "$GITHUB_OUTPUT"
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          registry-url: ${{ steps.registry.outputs.url }}
          package-manager-cache: false
      - uses: actions/download-artifact@v5
        with:
          name: tarballs
      - name: Install an npm that can do trusted publishing
        run: npm install --global 'npm@^11.5.1'
      - name: Publish the platform packages, then the one that depends on them
        run: |
          version=${GITHUB_REF_NAME#v}
          if [[ $version == *-* ]]; then channel=next; else channel=latest; fi
          for tarball in mountkeep-addon-*.tgz "mountkeep-$version.tgz"; do
            name=$(tar -xzOf "$tarball" package/package.json | jq -r .name)
            # So that a run which failed halfway can be repeated.
            if [[ $(npm view "$name@$version" version 2>/dev/null) == "$version" ]]; then continue; fi
            npm publish "./$tarball" --provenance --access public --tag "$channel"
          done
