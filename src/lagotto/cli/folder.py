"""Crawled pages as Markdown files. The folder is flat, so no address can lead out of it."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote
from uuid import uuid4

from lagotto import urls
from lagotto.api.tavily.schema.crawl import CrawlResult
from lagotto.errors import LagottoError

_PLAIN = re.compile(r"[a-z0-9][a-z0-9.:/-]{0,149}")
_NAME_BYTES = 150


class Folder:
    """The folder of `crawl --out`."""

    def __init__(self, path: Path) -> None:
        self._path = path.expanduser()
        with self._explaining():
            self._path.mkdir(parents=True, exist_ok=True)

    def write(self, page: CrawlResult) -> None:
        url, title = (json.dumps(text, ensure_ascii=False) for text in (page["url"], page["title"]))
        text = f"---\nurl: {url}\ntitle: {title}\n---\n\n{page['raw_content']}\n"
        # A rename never leaves half a file, and replaces a symbolic link instead of following it.
        draft = self._path / f".{uuid4().hex}.tmp"
        with self._explaining():
            try:
                draft.write_text(text, encoding="utf-8")
                draft.replace(self._path / file_name(page["url"]))
            finally:
                draft.unlink(missing_ok=True)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise LagottoError(
                f"cannot write to {self._path}: {error.strerror}; choose another --out"
            ) from None


def file_name(url: str) -> str:
    """The same for a page on every run, and different for each page, even where case does not count."""
    key = urls.identity(url)
    if _PLAIN.fullmatch(key):
        return key.replace("/", "_").replace(":", "+") + ".md"
    words = re.sub(r"[^\w.+-]+", "_", unquote(key).replace(":", "+")).lstrip(".-")
    digest = hashlib.blake2b(key.encode(), digest_size=5).hexdigest()
    return f"{words.encode()[:_NAME_BYTES].decode(errors='ignore')}~{digest}.md"
