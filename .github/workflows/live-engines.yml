# The tests use stand-ins, so only this shows when a real engine changes its pages.
# Engines block data centres more readily than homes: read the reason before blaming the scraper.
name: Live engines

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  search:
    name: ${{ matrix.engine || matrix.name }}
    strategy:
      fail-fast: false
      max-parallel: 1
      matrix:
        include:
          - { engine: duckduckgo, expect: results }
          - { engine: brave, expect: results }
          - { engine: bing, expect: results }
          - { engine: yahoo, expect: results }
          - { name: news, options: --topic news, expect: results }
          - { name: images, options: --set include_images=true, expect: images }
    runs-on: ubuntu-latest
    timeout-minutes: 10
    env:
      BUILTIN_ENGINES: ${{ matrix.engine }}
      RERANK: "off"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
      - name: Search
        shell: bash
        run: |
          uv run --no-dev lagotto search "solar power" --depth ultra-fast --json ${{ matrix.options }} | tee response.json
          jq --exit-status '.${{ matrix.expect }} | length >= 3' response.json
