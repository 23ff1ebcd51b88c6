"""The web that the servers see: a search engine, and sites on addresses of their own."""

import itertools
from contextlib import ExitStack
from html import escape

from tests.support.searxng import Searxng
from tests.support.site import Site, article, prose

_SITES = 12


class Web:
    def __init__(self):
        self._stack = ExitStack()
        self._sites = [self._stack.enter_context(Site(f"127.0.0.{2 + n}")) for n in range(_SITES)]
        self._numbers = itertools.count()
        self.engine = self._stack.enter_context(Searxng())

    def publish(self, html, delay=0):
        """A URL that no cache has seen. Pages take turns at the sites."""
        number = next(self._numbers)
        return self._sites[number % _SITES].add(f"/page/{number}", html.encode(errors="replace"), delay=delay)

    def publish_site(self, pages, delay=0):
        """The URL of a start page that links to each of `pages`, so that all crawlers read the same."""
        site, folder = self._sites[0], f"/site-{next(self._numbers)}/"
        urls = [site.add(f"{folder}{n}.html", html, delay=delay) for n, html in enumerate(pages)]
        links = (f'<a href="{url}">Chapter {n}</a>. {prose(n, 1)}' for n, url in enumerate(urls))
        return site.add(folder, article("Contents", *links), delay=delay)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()


def page_of(document):
    """A plain-text document as a web page."""
    paragraphs = map(escape, document["text"].split("\n\n"))
    return article(escape(document["title"]), *paragraphs, lang=document.get("lang", "en"))
