"""The inputs: a seeded choice from the data folder and from a folder of HTML files."""

import gzip
import json
import math
import random
import re
import unicodedata
from functools import cached_property

import lxml.html

# A server would follow these to the real site.
_LEAVES_LOOPBACK = re.compile(r"""http-equiv\s*=\s*["']?refresh|<frameset""", re.IGNORECASE)
_UNSPACED = re.compile("([\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af])")


class DataError(Exception):
    pass


class Data:
    def __init__(self, folder, docs, scale=1, seed=0):
        self._folder, self._docs = folder, docs
        self._scale, self._seed = scale, seed

    def scaled(self, count):
        return math.ceil(count * self._scale)

    def sample(self, items, count):
        return random.Random(self._seed).sample(items, min(len(items), self.scaled(count)))

    @cached_property
    def pages(self):
        records = self._records("pages/*", "html")
        return [page for page in records if not _LEAVES_LOOPBACK.search(page["html"])]

    @cached_property
    def queries(self):
        """Each with `pages`, its candidates' documents in the engine's order."""
        documents = {d["id"]: d for d in self._records("questions/documents", "id", "title", "text")}
        queries = self._records("questions/queries", "query", "candidates", "relevant", "answers")
        queries = {query["query"]: query for query in queries}.values()  # a cache would answer a repeat
        try:
            return [query | {"pages": [documents[name] for name in query["candidates"]]} for query in queries]
        except KeyError as error:
            raise DataError(f"questions/documents has no document {error}") from None

    @cached_property
    def docs(self):
        """Each page's HTML by its path. Indexes, which are nothing but links, are left out."""
        files = [file for file in sorted(self._docs.rglob("*.html")) if "index" not in file.name]
        pages = {f.relative_to(self._docs).as_posix(): f.read_text("utf-8", "replace") for f in files}
        if not (pages := {path: html for path, html in pages.items() if not _LEAVES_LOOPBACK.search(html)}):
            raise DataError(f"no HTML files in {self._docs}: install Debian's python3.11-doc, or give --docs")
        return pages

    def _records(self, pattern, *fields):
        if not self._folder:
            raise DataError(f"--data must name a folder that holds {pattern}.jsonl")
        files = [file for end in (".jsonl", ".jsonl.gz") for file in sorted(self._folder.glob(pattern + end))]
        if not (records := [record for file in files for record in read_lines(file, *fields)]):
            raise DataError(f"{self._folder} holds no {pattern}.jsonl or .jsonl.gz")
        return records


def read_lines(file, *fields):
    """The objects of a JSON Lines file, each of which must have `fields`."""
    number = 0
    try:
        with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):  # noqa: B007
                if line.strip():
                    record = json.loads(line)
                    if missing := [name for name in fields if name not in record]:
                        raise ValueError(f"no `{missing[0]}`")
                    yield record
    except (OSError, EOFError, TypeError, ValueError) as error:
        raise DataError(f"{file}, line {max(number, 1)}: {error}") from None


def parse_html(html):
    return lxml.html.fromstring(html.encode(errors="replace"), parser=lxml.html.HTMLParser(encoding="utf-8"))


def words(text):
    """Only the words, a space either side of each, so that `in` finds 42 in "42." and not in "1942"."""
    folded = _UNSPACED.sub(r" \1 ", unicodedata.normalize("NFKC", text).casefold())
    return " ".join(["", *re.findall(r"[^\W_]+", folded), ""])


def holds(text, answers):
    text = words(text)
    return any(wanted in text for wanted in map(words, answers) if wanted.strip())
