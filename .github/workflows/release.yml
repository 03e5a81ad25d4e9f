name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  executable:
    strategy:
      matrix:
        include:
          - { os: ubuntu-latest, file: reloaderoo-linux-x64 }
          - { os: ubuntu-24.04-arm, file: reloaderoo-linux-arm64 }
          - { os: macos-15-intel, file: reloaderoo-darwin-x64 }
          - { os: macos-latest, file: reloaderoo-darwin-arm64 }
          - { os: windows-latest, file: reloaderoo-windows-x64.exe }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    env:
      EXECUTABLE: dist-bin/${{ matrix.file }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: npm ci
      - run: npm run build:bin
      - name: Sign ad hoc
        if: runner.os == 'macOS'
        run: |
          codesign --force --sign - "$EXECUTABLE"
          codesign --verify --strict "$EXECUTABLE"
      - name: Check that the version is the tag's
        run: test "v$("$EXECUTABLE" --version)" = "$GITHUB_REF_NAME"
      - name: Run the main job
        run: |
          RELOADEROO_COMMAND=$(node -p 'JSON.stringify([path.resolve(process.env.EXECUTABLE)])') \
            npx vitest run test/main-job.test.ts
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.file }}
          path: dist-bin/reloaderoo-*
          if-no-files-found: error

  github:
    needs: [ci, executable]
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: release
          merge-multiple: true
      - name: Point the install script at this release
        run: |
          url="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
          sed "s|^RELEASE_URL=\"\"$|RELEASE_URL=\"$url\"|" scripts/install.sh > release/install.sh
          grep -qF "$url" release/install.sh
      # Only now, because signing changes the files.
      - name: Write the sums
        working-directory: release
        run: sha256sum install.sh reloaderoo-* > SHA256SUMS
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: gh release create "$GITHUB_REF_NAME" release/* --verify-tag --generate-notes --prerelease="$PRERELEASE"

  npm:
    needs: [ci, executable]
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
      # For trusted publishing, which needs no stored token, and for provenance.
      id-token: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: npm ci --ignore-scripts
      - name: Name this repository, as provenance requires
        run: npm pkg set repository.type=git "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
      - name: Publish the package
        env:
          DIST_TAG: ${{ contains(github.ref_name, '-') && 'next' || 'latest' }}
        run: npm publish --provenance --access public --tag "$DIST_TAG"
