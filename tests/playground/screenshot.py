"""Makes the README's picture: `python -m tests.playground.screenshot`.

A real server, with its ranking models, searches Debian's python3.11-doc. The pages are served on loopback,
and a SearXNG stand-in lists them. The picture is set in fonts-inter, fonts-sil-charis and fonts-jetbrains-mono.
"""

import html
import re
from contextlib import contextmanager
from pathlib import Path

from tests.playground.chromium import chromium
from tests.support.searxng import Searxng, hit
from tests.support.server import Server
from tests.support.site import PYTHON_DOCS, Site

PICTURE = Path(__file__).parents[2] / "docs/images/playground.png"
QUERY = "how do I cancel an asyncio task"
PAGES = ["asyncio-future", "asyncio-task", "asyncio-exceptions", "asyncio-runner", "asyncio-dev", "sched"]


@contextmanager
def server_over_python_docs():
    with Site(folder=PYTHON_DOCS) as site, Searxng() as searxng:
        paths = [f"library/{name}.html" for name in PAGES]
        searxng.hits = [hit(site.url(f"/{path}"), _title(PYTHON_DOCS / path)) for path in paths]
        with Server(searxng_url=searxng.origin, rerank="auto") as server:
            # Loads the models, and caches nothing that the picture's search would not fetch anew.
            server.ask("/search", query="python event loop", search_depth="advanced")
            yield server, site


def _title(page):
    return html.unescape(re.search("<title>(.*?)</title>", page.read_text())[1])


def main():
    with server_over_python_docs() as (server, _), chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 860})
        page.goto(server.url)
        page.get_by_role("textbox", name="Query").fill(QUERY)
        page.get_by_label("Max results").fill("5")
        page.get_by_role("radio", name="Python").check()
        page.get_by_role("button", name="Search").click()
        page.locator(".result").first.wait_for()
        page.wait_for_load_state("networkidle")
        page.screenshot(path=PICTURE)
    print(f"{PICTURE}: {PICTURE.stat().st_size // 1000} KB")


if __name__ == "__main__":
    main()
