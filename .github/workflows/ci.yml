name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
  schedule:
    - cron: "41 4 * * 1" # users get the newest dependencies, which can lose a wheel at any time

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    # Debian 12, whose packages the tests use as real servers. Chromium's sandbox needs user namespaces.
    # AppArmor keeps Docker's own profile: Ubuntu denies user namespaces to a process that has none.
    container:
      image: python:3.11-bookworm
      options: --init --security-opt seccomp=unconfined
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Trust the checkout, which another user owns
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v3
        with:
          micromamba-version: 2.9.0-0
          init-shell: none
      - uses: actions/setup-node@v6
        with:
          node-version: 20 # what the JavaScript clients are tested on; Debian 12 has 18
      - run: bash .ci/run

  containers:
    strategy:
      matrix:
        runner: [ubuntu-latest, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: docker compose --profile replicas up --build --wait
      - name: Both set-ups answer with no key, and SearXNG is within reach
        run: |
          for port in 8000 8080; do
            curl --fail-with-body --retry 10 --retry-all-errors "http://localhost:$port/ready"
            curl --fail-with-body "http://localhost:$port/usage"
          done
          until docker compose exec -T lagotto python -c \
            "import urllib.request as u; u.urlopen('http://searxng:8080/config')"; do sleep 2; done
        timeout-minutes: 3
      - name: A page that needs JavaScript is rendered, with the sandbox on
        run: docker compose exec -T lagotto python - < docker/check_rendering.py
      - if: failure()
        run: docker compose --profile replicas logs
