"""Makes the README's picture: `python -m tests.playground.screenshot`.

A real server, with its ranking models, searches Debian's python3.11-doc. The pages are served on loopback,
and a SearXNG stand-in lists them. The fonts are Debian's fonts-inter, fonts-sil-charis and
fonts-jetbrains-mono, and pngquant makes the file small.
"""

import html
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.playground.chromium import chromium
from tests.playground.visitor import Visitor
from tests.support.searxng import Searxng, hit
from tests.support.server import Server
from tests.support.site import PYTHON_DOCS, Site

PICTURE = Path(__file__).parents[2] / "docs/images/playground.png"
QUERY = "what is the global interpreter lock"
PAGES = ["library/threading", "faq/library", "c-api/init", "glossary", "library/concurrent.futures"]
OTHER_PAGES = ["library/heapq", "library/bisect", "library/queue"]


@contextmanager
def server_over_python_docs():
    with (
        Site(folder=PYTHON_DOCS) as site,
        Searxng() as searxng,
        Server(searxng_url=searxng.origin, rerank="auto") as server,
    ):
        # A first search starts the workers and loads the models. The picture's own pages are not cached.
        searxng.hits = _hits(site, OTHER_PAGES)
        server.ask("/search", query="keep a list sorted", search_depth="advanced")
        searxng.hits = _hits(site, PAGES)
        yield server, site


def _hits(site, names):
    def title(name):
        return html.unescape(re.search("<title>(.*?)</title>", (PYTHON_DOCS / f"{name}.html").read_text())[1])

    return [hit(site.url(f"/{name}.html"), title(name)) for name in names]


def main():
    with server_over_python_docs() as (server, _), chromium() as browser:
        visitor = Visitor(browser.new_page(viewport={"width": 1280, "height": 1020}, device_scale_factor=1.5))
        visitor.open(server)
        visitor.unfold()
        visitor.set("Chunks per source", "1")
        visitor.unfold()
        visitor.choose("Language", "Python")
        visitor.run(QUERY)
        visitor.subject.blur()
        visitor.page.wait_for_load_state("networkidle")
        picture = visitor.page.screenshot(animations="disabled")
    PICTURE.write_bytes(subprocess.check_output(["pngquant", "--nofs", "--speed=1", "-"], input=picture))
    print(f"{PICTURE}: {PICTURE.stat().st_size // 1000} KB")


if __name__ == "__main__":
    main()
