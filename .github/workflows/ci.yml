name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  # The release that the code is linted with. A newer one brings new lints.
  RUSTUP_TOOLCHAIN: 1.95.0
  CARGO_INCREMENTAL: 0

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-version: 2.9.0-0
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - name: Let bubblewrap make namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  desktop:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-2025, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy
      - run: cargo clippy --workspace --locked --all-targets --all-features -- -D warnings
      - run: cargo test --workspace --locked --no-fail-fast

      - name: Choose throw-away folders
        run: |
          {
            echo "CARGO_INSTALL_ROOT=$RUNNER_TEMP/my tools"
            echo "CLAUDE_CONFIG_DIR=$RUNNER_TEMP/my claude"
            echo "MIDI_CONSOLE_HOME=$RUNNER_TEMP/my console"
          } >>"$GITHUB_ENV"
      - name: ./run, in the system's bash 3.2
        if: runner.os == 'macOS'
        run: |
          /bin/bash ./run hooks install claude
          grep hook-relay "$CLAUDE_CONFIG_DIR/settings.json"
      - name: run.ps1, in Windows PowerShell 5.1
        if: runner.os == 'Windows'
        shell: powershell
        run: .\run.ps1 --home "$env:MIDI_CONSOLE_HOME\" hooks install claude
      - name: run.ps1, in PowerShell 7
        if: runner.os == 'Windows'
        shell: pwsh
        run: .\run.ps1 hooks uninstall claude

  packages:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: tests/packages --release

  esp32:
    strategy:
      fail-fast: false
      matrix:
        board: [esp32, esp32-c3]
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    env:
      ARDUINO_BOARD_MANAGER_ADDITIONAL_URLS: https://espressif.github.io/arduino-esp32/package_esp32_index.json
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: arduino/setup-arduino-cli@v2
        with:
          version: 1.3.1
      - run: arduino-cli core update-index && arduino-cli core install esp32:esp32@3.3.12
      - name: Compile the car, the dongle, and the car with its radio
        run: |
          fqbn=$(jq -r .fqbn "profiles/boards/${{ matrix.board }}.json")
          compile() { arduino-cli compile --warnings more --fqbn "$fqbn" --output-dir "out/$1" "firmware/$1"; }
          compile car
          cp out/car/car.ino.merged.bin "${{ matrix.board }}.bin"
          compile dongle
          sed -i 's/^#define CAR_ESPNOW 0$/#define CAR_ESPNOW 1/' firmware/car/config.h
          grep 'CAR_ESPNOW 1' firmware/car/config.h
          compile car
      - uses: actions/upload-artifact@v4
        with:
          name: firmware-${{ matrix.board }}
          path: ${{ matrix.board }}.bin
          if-no-files-found: error

  flash-page:
    if: github.event_name == 'push' && github.ref_type == 'branch'
    needs: esp32
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
      pages: write
      id-token: write
    environment: github-pages
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: .ci/flash-page site
      - uses: actions/download-artifact@v5
        with:
          pattern: firmware-*
          path: site
          merge-multiple: true
      - uses: actions/upload-pages-artifact@v4
        with:
          path: site
      - uses: actions/deploy-pages@v4

  archive:
    if: github.event_name == 'push'
    strategy:
      fail-fast: false
      matrix:
        include:
          # Debian 12's C library is older than the runner's, so its programs run on more systems.
          - { os: ubuntu-24.04, container: "rust:1.95.0-bookworm" }
          - { os: windows-2025, container: "" }
          - { os: macos-15, container: "" }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - run: .ci/archive
      - name: Set-up and a first approval, from the archive
        run: |
          cd target
          if [ "$RUNNER_OS" = Windows ]; then unzip -q dist/*.zip; else tar -xzf dist/*.tar.gz; fi
          mv midi-console-* unpacked
          MIDI_CONSOLE_PROGRAMS=target/unpacked/bin cargo test --locked --package end-to-end --test programs first_use::
      - uses: actions/upload-artifact@v4
        with:
          name: archive-${{ matrix.os }}
          path: target/dist
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: [linux, desktop, packages, esp32, archive]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          pattern: archive-*
          path: dist
          merge-multiple: true
      - run: .ci/bundle "$GITHUB_REPOSITORY" dist
      - name: The tag is this release's
        run: test "$GITHUB_REF_NAME" = "v$(jq -r .version dist/server.json)"
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}
