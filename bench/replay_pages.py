"""The organic hits of a saved result page, found without Lagotto's parsers.

This uses the standard library's tokenizer, and other marks of a hit than the ones that Lagotto reads.
"""

import gzip
import re
from base64 import urlsafe_b64decode
from html.parser import HTMLParser
from urllib.parse import unquote

# The attribute, and the word in it, that only the link to an organic hit has.
_LINK_MARKS = {
    "duckduckgo": ("class", "result__url"),  # the address under the title
    "yahoo": ("data-matarget", "algo"),
    "brave": ("class", "l1"),
    "bing": ("class", "tilk"),  # the site's icon and name
}


def read_page(folder, name):
    """`NAME.html` or `NAME.html.gz`, or None."""
    if (file := folder / f"{name}.html").is_file():
        return file.read_bytes()
    if (file := folder / f"{name}.html.gz").is_file():
        return gzip.decompress(file.read_bytes())
    return None


class SavedPage(HTMLParser):
    """A result page of one engine: `urls` are its organic hits, in order."""

    def __init__(self, engine, body):
        super().__init__()
        self.urls = []
        self._mark = _LINK_MARKS[engine]
        self._in_script = False
        self._texts = []
        self.feed(body.decode("utf-8", "replace"))
        self._text = _without_spaces("".join(self._texts))

    def shows(self, text):
        """Whether a reader of the page sees these words, unbroken."""
        return _without_spaces(text) in self._text

    def handle_starttag(self, tag, attributes):
        self._in_script = tag in ("script", "style")
        attributes = dict(attributes)
        name, word = self._mark
        if tag == "a" and word in (attributes.get(name) or "").split():
            url = _target(attributes["href"])
            if (
                "duckduckgo.com/y.js" not in url and url not in self.urls
            ):  # its advertisements have the mark too
                self.urls.append(url)

    def handle_endtag(self, tag):
        self._in_script = False

    def handle_data(self, data):
        if not self._in_script:
            self._texts.append(data)


def _target(href):
    if quoted := re.search(r"/RU=([^/]+)", href) or re.search(r"[?&]uddg=([^&]+)", href):
        return unquote(quoted[1])
    if encoded := re.search(r"/ck/a\?.*&u=a1([\w-]+)", href):
        return urlsafe_b64decode(encoded[1] + "==").decode()
    return href


def _without_spaces(text):
    return "".join(text.split())
