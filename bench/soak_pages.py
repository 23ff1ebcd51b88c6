"""How a cheap request fares while the server reads ordinary pages, and then pages that are very hard to read.

    python -m bench.soak_pages

The cheap request is a cached search. Exits with 1 if its p99 reaches 100 ms. The CPU and memory figures
are those of the sizing table in docs/deployment.md.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import quantiles

from bench.soak import family, megabytes_by_role, role
from bench.soak_web import GOOD_SITES, HEAVY_SITES, Web
from tests.support.site import prose

_LIMIT = 0.1


def cpu_seconds(server, name):
    return sum(sum(each.cpu_times()[:2]) for each in family(server.process.pid) if role(each) == name)


def read_all(server, name, urls):
    """Read at concurrency 8. True if cheap requests stayed fast."""
    began, waits = time.monotonic(), []
    before = {part: cpu_seconds(server, part) for part in ("server", "readers")}
    with ThreadPoolExecutor(8) as threads:
        replies = [threads.submit(server.ask, "/extract", urls=url, timeout=60) for url in urls]
        while not all(reply.done() for reply in replies):
            asked = time.monotonic()
            server.ask("/search", query="river", search_depth="ultra-fast")
            waits.append(time.monotonic() - asked)
            time.sleep(0.02)
    seconds, read = time.monotonic() - began, sum(len(reply.result()["results"]) for reply in replies)
    cpu = {part: round(1000 * (cpu_seconds(server, part) - n) / len(urls), 1) for part, n in before.items()}
    percentiles = quantiles(waits, n=100, method="inclusive")
    print(
        f"{name}: {read} of {len(urls)} read in {seconds:.1f} s; CPU ms a page {cpu}; "
        f"{megabytes_by_role(family(server.process.pid)).total():.0f} MB; "
        f"cheap request p50 {1000 * percentiles[49]:.0f} ms, p99 {1000 * percentiles[98]:.0f} ms"
    )
    return percentiles[98] < _LIMIT


def search_cost(server, depth, count=20):
    """The CPU of searches that find nothing in the cache, one at a time."""
    parts = ("server", "readers", "ranker")
    before = [cpu_seconds(server, part) for part in parts]
    for number in range(count):
        server.ask("/search", query=prose((depth, number), 1), search_depth=depth)
    cpu = {
        part: round(1000 * (cpu_seconds(server, part) - n) / count)
        for part, n in zip(parts, before, strict=True)
    }
    sizes = {part: round(size) for part, size in megabytes_by_role(family(server.process.pid)).items()}
    print(f"{depth} search: CPU ms {cpu}; MB {sizes}")


def main():
    with Web() as web, web.server() as server:
        print(f"idle: {megabytes_by_role(family(server.process.pid)).total():.0f} MB")
        server.ask("/search", query="river", search_depth="ultra-fast")

        def urls(sites, numbers):
            return [f"http://{sites[n % len(sites)]}:{web.port}/{n}" for n in numbers]

        fast = [
            read_all(server, "pages 1-500", urls(GOOD_SITES, range(500))),
            read_all(server, "pages 501-1000", urls(GOOD_SITES, range(500, 1000))),
            read_all(server, "huge tables and 50,000 blocks", urls(HEAVY_SITES, range(8))),
        ]
        for number in range(3):  # the models load
            server.ask("/search", query=f"river {number}", search_depth="advanced")
            time.sleep(1)
        for depth in ("basic", "advanced"):
            search_cost(server, depth)
    sys.exit(not all(fast))


if __name__ == "__main__":
    main()
