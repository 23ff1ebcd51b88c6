"""Requests a second for cached searches, from one server process, with keys, limits and usage all on.

    python -m bench.cached [--shared]

The load generator shares the machine. On a busy one, trust the figure for each CPU second of the server.
"""

import argparse
import asyncio
import itertools
import sys
import time
from contextlib import ExitStack
from statistics import quantiles

import aiohttp
import msgspec
import psutil

from bench.soak_web import Web, shared_stores
from lagotto.runtime.system import new_event_loop
from tests.support.site import prose

TARGET = 1000
_HEADERS = {"Authorization": "Bearer key", "Content-Type": "application/json"}


async def load(url, bodies, clients, seconds):
    """The latency of each request, and the mean size of a response."""
    latencies, size, until = [], 0, time.monotonic() + seconds

    async def client(session):
        nonlocal size
        while (began := time.monotonic()) < until:
            async with session.post("/search", data=next(bodies)) as response:
                body = await response.read()
            assert response.status == 200, body
            size += len(body)
            latencies.append(time.monotonic() - began)

    async with aiohttp.ClientSession(url, headers=_HEADERS) as session:
        await asyncio.gather(*(client(session) for _ in range(clients)))
    return latencies, size / len(latencies)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--shared", action="store_true", help="use Redis and PostgreSQL")
    options = parser.parse_args()

    with ExitStack() as stack:
        settings = {"api_keys": "key", "rate_limit": "1000000/second", "monthly_credits": 10**9}
        if options.shared:
            settings |= shared_stores(stack)
        server = stack.enter_context(stack.enter_context(Web()).server(**settings))
        queries = [prose(number, 1) for number in range(50)]
        for query in queries:
            assert len(server.ask("/search", key="key", query=query)["results"]) == 10
        bodies = itertools.cycle([msgspec.json.encode({"query": query}) for query in queries])

        process = psutil.Process(server.process.pid)
        cpu, began = sum(process.cpu_times()[:2]), time.monotonic()
        with asyncio.Runner(loop_factory=new_event_loop) as runner:
            latencies, size = runner.run(load(server.url, bodies, options.clients, options.seconds))
        rate = len(latencies) / (time.monotonic() - began)
        counted = server.http.get("/usage", headers=_HEADERS).json()["key"]["usage"] - len(queries)
        cpu = sum(process.cpu_times()[:2]) - cpu

    percentiles = quantiles(latencies, n=100)
    print(f"{rate:.0f} requests a second; {len(latencies) / cpu:.0f} for each CPU second of the server")
    print(
        f"p50 {1000 * percentiles[49]:.1f} ms, p99 {1000 * percentiles[98]:.1f} ms, {size / 1000:.0f} KB each"
    )
    print(f"/usage counted {counted} of {len(latencies)} requests")
    sys.exit(rate < TARGET or counted != len(latencies))


if __name__ == "__main__":
    main()
