name: CI

on:
  push:
    branches: [main]
  pull_request:
  # Vulnerabilities are also found in code that has not changed.
  schedule:
    - cron: "17 5 * * 1"

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  ci:
    name: ${{ matrix.part }}
    strategy:
      fail-fast: false
      matrix:
        # All the parts of .ci/run.
        part: [generated, lint, test, upgrade, browser, apps, demo, race]
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    env:
      # The runner has Chrome and Firefox, and Ubuntu's own packages of both are only snaps.
      CHROMIUM: google-chrome
      FIREFOX: firefox
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          # The upgrade test builds the releases from the history.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with:
          go-version: "1.26"
      - run: .ci/run ${{ matrix.part }}

  govulncheck:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with:
          # The newest patch, or it reports what Go has already fixed.
          go-version: "1.26"
          check-latest: true
      - run: go run golang.org/x/vuln/cmd/govulncheck@v1.11.0 ./...
