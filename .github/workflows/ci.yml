name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    # Debian 12, whose packages the tests use as real servers. Chromium's sandbox needs user namespaces.
    container:
      image: python:3.11-bookworm
      options: --init --security-opt seccomp=unconfined --security-opt apparmor=unconfined
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Trust the checkout, which another user owns
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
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
      - if: failure()
        run: docker compose --profile replicas logs
