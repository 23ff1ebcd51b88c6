"""Crawl and map against a real server: speed, completeness, manners and growth.

    python -m bench.crawl [speed] [complete] [limited] [growth]

`speed` and `complete` need Debian's python3.11-doc. On a busy machine, trust the CPU figures.
"""

import argparse
import threading
import time
from html.parser import HTMLParser
from urllib.parse import urljoin, urlsplit

import psutil

from tests.support.server import Server
from tests.support.site import PYTHON_DOCS, Reply, Site, article, prose


class SlowDocs(Site):
    def answer(self, request):
        time.sleep(0.05)
        return super().answer(request)


class Generated(Site):
    """Pages in a tree, each with a menu of 100 links that all share and 10 links of its own."""

    def __init__(self, size):
        self.size = size
        super().__init__()

    def answer(self, request):
        if not request.path[1:].isdigit():
            return Reply(status=404)
        number = int(request.path[1:])
        menu, own = range(100), range(10 * number + 1, min(10 * number + 11, self.size))
        links = ["".join(f'<a href="/{n}">Page {n}</a> ' for n in numbers) for numbers in (menu, own)]
        html = article(f"Page {number}", prose(number, 20), links[1])
        return Reply(html.replace("<body>", f"<body><nav>{links[0]}</nav>"))


class Limited(Site):
    """Answers 429 to more than five requests in any second."""

    def __init__(self, pages):
        self.pages, self.served, self.lock = pages, [], threading.Lock()
        super().__init__()

    def answer(self, request):
        with self.lock:
            if sum(request.at - at < 1 for at in self.served[-5:]) == 5:
                return Reply(status=429)
            self.served.append(request.at)
        if request.path != "/" and not request.path[1:].isdigit():
            return Reply(status=404)
        links = "".join(f'<a href="/{n}">Page {n}</a> ' for n in range(1, self.pages))
        return Reply(article(request.path, prose(request.path), links))


class Anchors(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.hrefs = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        if tag == "a" and (href := dict(attributes).get("href")):
            self.hrefs.append(href)


def reachable():
    """The documentation's pages by a search of its own, which shares no code with the crawler."""
    found, waiting = {"/index.html"}, ["/index.html"]
    while waiting:
        path = waiting.pop()
        for href in set(Anchors((PYTHON_DOCS / path[1:]).read_text()).hrefs):
            link = urlsplit(urljoin(path, href.strip()))
            if not link.scheme and link.path not in found and (PYTHON_DOCS / link.path[1:]).is_file():
                found.add(link.path)
                waiting += [link.path] * link.path.endswith(".html")
    return found


def measured(server, path, **request):
    """The response, the CPU seconds of the server and of its workers, and the server's peak memory in MB."""
    main = psutil.Process(server.process.pid)

    def cpu():
        return sum(main.cpu_times()[:2]), sum(sum(child.cpu_times()[:2]) for child in main.children())

    before, peak, done = cpu(), 0, threading.Event()

    def watch():
        nonlocal peak
        while not done.wait(0.1):
            peak = max(peak, main.memory_info().rss / 1e6)

    threading.Thread(target=watch, daemon=True).start()
    response = server.http.post(path, json={"allow_external": False, **request}, timeout=3600).json()
    done.set()
    return response, *(end - start for start, end in zip(before, cpu(), strict=True)), peak


def speed():
    with SlowDocs(folder=PYTHON_DOCS) as site, Server() as server:
        server.ask("/extract", urls=site.url("/about.html"))
        response, loop, workers, _ = measured(
            server, "/crawl", url=site.url("/library/index.html"), limit=200, max_breadth=200, max_depth=2
        )
    pages = len(response["results"])
    print(
        f"speed: {pages} pages at {pages / response['response_time']:.0f} a second;"
        f" CPU a page: {1000 * loop / pages:.1f} ms in the server, {1000 * workers / pages:.1f} ms in workers"
    )


def complete():
    with Site(folder=PYTHON_DOCS) as site, Server() as server:
        response, *_ = measured(
            server, "/map", url=site.url("/index.html"), limit=1000, max_breadth=500, max_depth=5
        )
    found, expected = [url.removeprefix(site.origin) for url in response["results"]], reachable()
    print(
        f"complete: {len(found)} pages of {len(expected)} in {response['response_time']:.1f} s;"
        f" repeated {len(found) - len(set(found))}, missing {sorted(expected - set(found))},"
        f" extra {sorted(set(found) - expected)}"
    )


def limited():
    for pages in (20, 100):
        with Limited(pages) as site, Server() as server:
            response, *_ = measured(server, "/crawl", url=site.url(), limit=pages, max_breadth=pages)
        print(
            f"limited: {len(response['results'])} pages of {pages} in {response['response_time']:.1f} s;"
            f" {len(site.requests) - len(site.served)} requests were refused"
        )


def growth():
    for path in ("/map", "/crawl"):
        for size in (1000, 3000, 10_000):
            with Generated(size) as site, Server(crawl_max_limit=size) as server:
                response, loop, workers, peak = measured(
                    server, path, url=site.url("/0"), limit=size, max_breadth=500, max_depth=5, timeout=3000
                )
            print(
                f"growth: {path} of {len(response['results'])} pages in {response['response_time']:.1f} s;"
                f" CPU a page: {1000 * loop / size:.2f} ms in the server,"
                f" {1000 * workers / size:.2f} ms in workers; the server's peak: {peak:.0f} MB"
            )


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (speed, complete, limited, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="|".join(measures))
    for name in parser.parse_args().names or measures:
        measures[name]()
