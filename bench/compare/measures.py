"""The measures. Each chooses its inputs once, and gives a function that measures one server on them."""

import random
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from markdown_it import MarkdownIt

from bench.compare.data import DataError, holds, parse_html
from bench.compare.subject import SubjectFailed
from bench.compare.web import page_of
from bench.report import Figure, percent, percentile
from tests.support.searxng import hit
from tests.support.site import article, prose

CLIENTS, BATCH = 4, 5
CRAWL_DELAY = 0.05
HITS, SLOW_SHARE, SLOW_SECONDS, USUAL_SECONDS = 10, 0.1, 6, (0.05, 0.4)
PASSAGE_LENGTH = 500  # a longer passage would hold more answers without being better
_WARM_UP_SECONDS = 60


def start(data):
    def measure(subject, web):
        if subject.url:
            return {}
        seconds, sizes = [], []
        for _ in range(1 + data.scaled(5)):
            url, began = web.publish(article("First")), time.monotonic()
            with subject.running(web) as server:
                _some(server.ask("/extract", urls=[url])["results"])
                seconds.append(time.monotonic() - began)
                sizes.append(server.megabytes())
        return {  # the first launch may install packages or compile bytecode
            Figure("Launch to first page", "s", "lower"): median(seconds[1:]),
            Figure("Memory after first page", "MB", "lower"): median(sizes[1:]),
        }

    return measure


def extract(data):
    pages = data.sample(data.pages, 600)

    def measure(subject, web):
        urls = [web.publish(page["html"]) for page in pages]
        with subject.running(web) as server:
            _warm_up_reading(server, web)
            cpu, began = server.process and server.cpu_seconds(), time.monotonic()
            read = len(_some(_extract_all(server, urls)))
            figures = {
                Figure("Extract throughput", "pages/s", "higher"): read / (time.monotonic() - began),
                Figure("Extract, pages read", "%"): 100 * read / len(urls),
            }
            if server.process:
                figures[Figure("Extract CPU", "ms a page", "lower")] = (
                    (server.cpu_seconds() - cpu) / read * 1e3
                )
        return figures

    return measure


def crawl(data):
    pages = data.sample(list(data.docs.values()), 300)[:500]  # Tavily's widest `max_breadth`

    def measure(subject, web):
        url = web.publish_site(pages, CRAWL_DELAY)
        with subject.running(web) as server:
            _warm_up_reading(server, web)
            with server.sampling_memory() as sizes:
                began, count = time.monotonic(), len(pages)
                response = server.ask(
                    "/crawl", url=url, max_breadth=count, limit=count + 1, allow_external=False
                )
                seconds = time.monotonic() - began
        read = len(_some({page["url"] for page in response["results"] if page["raw_content"]} - {url}))
        figures = {
            Figure("Crawl throughput", "pages/s", "higher"): read / seconds,
            Figure("Crawl, pages read", "%"): 100 * read / count,
        }
        return figures | ({Figure("Crawl peak memory", "MB", "lower"): max(sizes)} if sizes else {})

    return measure


def search(data):
    """Each query is the title of one of its hits."""
    by_title = {" ".join(page["title"].split()): page["html"] for page in data.pages if page.get("title")}
    titled = list(by_title.items())
    if len(titled) < HITS:
        raise DataError(f"search needs at least {HITS} pages with a `title`")
    cases = []
    for wanted in data.sample(titled, 60):
        pick = random.Random(wanted[0])
        pages = pick.sample([page for page in titled if page is not wanted], HITS - 1)
        pages.insert(position := pick.randrange(3), wanted)
        delays = [SLOW_SECONDS if pick.random() < SLOW_SHARE else pick.uniform(*USUAL_SECONDS) for _ in pages]
        cases.append((wanted[0], position, list(zip(pages, delays, strict=True))))

    def measure(subject, web):
        seconds, read, kept = [], [], []
        with subject.running(web) as server:
            _warm_up_search(server, web, [prose("warm", 1)])
            for query, position, pages in cases:
                hits = [hit(web.publish(html, delay), title, title) for (title, html), delay in pages]
                began = time.monotonic()
                results = _search(server, web, query, hits, max_results=5)["results"]
                seconds.append(time.monotonic() - began)
                snippets = {one["url"]: one["content"] for one in hits}
                read += [len(r["content"]) > len(snippets.get(r["url"], "")) for r in results]
                kept.append(any(result["url"] == hits[position]["url"] for result in results))
        return {
            Figure("Search latency, median", "s", "lower"): median(seconds),
            Figure("Search latency, 95th percentile", "s", "lower"): percentile(seconds, 0.95),
            Figure("Search, results with page text", "%"): percent(_some(read)),
            Figure("Search, wanted page returned", "%"): percent(kept),
        }

    return measure


def ranking(data):
    queries = data.sample(data.queries, 500)
    openers = {query.get("lang"): query["pages"][0]["text"][:100] for query in queries}

    def measure(subject, web):
        groups = {}
        with subject.running(web) as server:
            _warm_up_search(server, web, openers.values())
            for query in queries:
                pages = query["pages"][:20]
                hits = [hit(web.publish(page_of(p)), p["title"], p["text"][:160]) for p in pages]
                right = {h["url"] for h, p in zip(hits, pages, strict=True) if p["id"] in query["relevant"]}
                response = _search(
                    server, web, query["query"], hits, max_results=len(hits), chunks_per_source=1
                )
                answered = [
                    result["url"] in right and holds(result["content"][:PASSAGE_LENGTH], query["answers"])
                    for result in response["results"]
                ]
                group = "English" if query.get("lang", "en") == "en" else "other languages"
                groups.setdefault(group, []).append(answered)
        return {
            Figure(f"Answer in {place}, {group}", "%", "higher"): percent(any(one[:top]) for one in outcomes)
            for group, outcomes in sorted(groups.items())
            for place, top in (("first result", 1), ("top three", 3))
        }

    return measure


def fidelity(data):
    with_code = [html for html in data.docs.values() if "<pre" in html]
    if not (pages := data.sample(with_code, 150)):
        raise DataError("fidelity needs --docs with <pre> blocks")
    blocks = [[pre.text_content() for pre in parse_html(html).iter("pre")] for html in pages]

    def measure(subject, web):
        urls = [web.publish(html) for html in pages]
        with subject.running(web) as server:
            found = {page["url"]: page["raw_content"] for page in _extract_all(server, urls)}
        pairs = zip(urls, blocks, strict=True)
        exact, loose = zip(
            *(fate for url, codes in pairs for fate in fates(codes, found.get(url, ""))), strict=True
        )
        return {
            Figure("Code blocks kept exactly", "%", "higher"): percent(exact),
            Figure("Code blocks whose lines survive", "%"): percent(loose),
        }

    return measure


MEASURES = {measure.__name__: measure for measure in (start, extract, crawl, search, ranking, fidelity)}


def fates(blocks, markdown):
    """For each block: whether CommonMark reads it back as code, and whether its lines are there at all."""
    code = {_tidy(t.content) for t in MarkdownIt().parse(markdown) if t.type in ("fence", "code_block")}
    lines = _bare_lines(markdown)
    return [
        (block in code, block in code or _bare_lines(block) in lines) for block in map(_tidy, blocks) if block
    ]


def _bare_lines(text):
    return "\n".join(filter(None, map(str.strip, text.split("\n"))))


def _tidy(code):
    return textwrap.dedent("\n".join(line.rstrip() for line in code.split("\n"))).strip("\n")


def _some(results):
    if not results:
        raise SubjectFailed("it returned no page. Does it allow private addresses?")
    return results


def _extract_all(server, urls):
    def read(offset):
        return server.ask("/extract", urls=urls[offset : offset + BATCH], timeout=60)["results"]

    with ThreadPoolExecutor(CLIENTS) as clients:
        batches = clients.map(read, range(0, len(urls), BATCH))
        return [page for results in batches for page in results if page["raw_content"]]


def _warm_up_reading(server, web):
    pages = (article(f"Page {n}", *(prose((n, part)) for part in range(30))) for n in range(CLIENTS * BATCH))
    _extract_all(server, [web.publish(html) for html in pages])


def _search(server, web, query, hits, **options):
    web.engine.hits = hits
    return server.ask("/search", query=query, search_depth="advanced", **options)


def _warm_up_search(server, web, texts):
    """Search in each text's language until there is no warning, such as that a model is still loading."""
    _warm_up_reading(server, web)
    deadline = time.monotonic() + _WARM_UP_SECONDS
    for text in texts:
        while True:
            urls = [web.publish(page_of({"title": str(n), "text": f"{text} {n}\n\n" * 9})) for n in range(3)]
            # The number keeps a cache from answering.
            query, asked = f"{text} {time.monotonic_ns()}", len(web.engine.searches)
            warnings = _search(server, web, query, [hit(url) for url in urls]).get("warnings")
            if len(web.engine.searches) == asked:
                raise SubjectFailed("it does not ask this run's engine: start it only when told how")
            if not warnings:
                break
            if time.monotonic() > deadline:
                raise SubjectFailed(f"it keeps warning: {warnings[0]}")
            time.sleep(0.5)
