"""A web site on loopback that behaves, or misbehaves, as a test tells it to."""

import mimetypes
import random
import time
from pathlib import Path
from urllib.parse import unquote

from tests.support.loopback import Loopback, Reply

__all__ = ["PYTHON_DOCS", "Reply", "Site", "article", "drip", "prose", "redirect"]

PYTHON_DOCS = Path("/usr/share/doc/python3.11/html")

_NOUNS = """river market window garden letter winter engine harbour village ladder morning teacher bridge
orchard candle journey kitchen meadow pocket signal timber valley whistle anchor basket copper feather"""


def prose(seed, sentences=5):
    """Filler that reads as English and differs from seed to seed."""
    pick = random.Random(str(seed))
    template = "The {} near the {} was older than the {}, and people from the {} said so."
    return " ".join(template.format(*pick.sample(_NOUNS.split(), 4)) for _ in range(sentences))


def article(title, *paragraphs, head="", lang="en"):
    body = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs or [prose(title)])
    return (
        f'<!doctype html><html lang="{lang}"><head><title>{title}</title>{head}</head>'
        f"<body><main><article><h1>{title}</h1>{body}</article></main></body></html>"
    )


def redirect(location, status=302, **headers):
    return Reply(status=status, headers={"Location": location, **headers})


def drip(seconds=40):
    """A handler whose page comes a byte at a time."""

    def chunks():
        for _ in range(int(seconds * 10)):
            yield b" "
            time.sleep(0.1)

    return lambda request: Reply(chunks())


class Site(Loopback):
    def __init__(self, host="127.0.0.1", tls=None, folder=None):
        self._pages = {}
        self._folder = folder
        super().__init__(host, tls)

    def url(self, path="/"):
        return self.origin + path

    def add(self, path, page, **reply):
        """`page` is a body, a Reply, or a function from the request to either. Gives the page's URL."""
        self._pages[path] = Reply(page, **reply) if isinstance(page, str | bytes) else page
        return self.url(path)

    def add_in_turn(self, path, *replies):
        """Each request gets the next reply, and the last one stays."""
        waiting = list(replies)
        return self.add(path, lambda request: waiting.pop(0) if len(waiting) > 1 else waiting[0])

    def hits(self, path):
        return [request for request in self.requests if path in (request.target, request.path)]

    def answer(self, request):
        page = self._pages.get(request.target) or self._pages.get(request.path) or self._file(request.path)
        reply = page(request) if callable(page) else page
        return reply if isinstance(reply, Reply) else Reply(reply)

    def _file(self, path):
        name = unquote(path).lstrip("/") + "index.html" * path.endswith("/")
        if self._folder and (file := self._folder / name).is_file():
            return Reply(file.read_bytes(), content_type=mimetypes.guess_type(file)[0])
        return Reply("Not here", 404)
