"""Tavily-compatible servers side by side, on a web that is served from loopback. Linux only.

    python -m bench.compare --data DIR --server lagotto --server 'siftdog=uvx siftdog@0.3.0'

bench/README.md describes the data folder and each measure.
"""
