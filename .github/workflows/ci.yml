name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  everything:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      # For the other runtimes, the shells, and the Python, Go and Rust toolchains.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # The clients and the conformance suite run in network namespaces of their own.
      - run: sudo sysctl -e -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  systems:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        node: [18, 20, 22, 24]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      - name: Name the bundle on this Node as the command under test
        run: |
          node -p '"RELOADEROO_COMMAND=" + JSON.stringify([process.execPath, path.resolve("dist/main.js")])' >> "$GITHUB_ENV"
      - name: Get a Node that the test runner supports
        if: matrix.node < 20
        uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: npm ci
      - if: runner.os != 'Windows'
        run: npx vitest run
      # The rest of the suite needs POSIX shells and signals.
      - if: runner.os == 'Windows'
        run: npx vitest run test/main-job.test.ts
