"""What every file type's reader is given."""

import re
from dataclasses import dataclass
from functools import cached_property

from w3lib.encoding import html_to_unicode

from lagotto.types import ReadOptions

OPENING_LENGTH = 4096  # characters that are enough to tell a file's type

_XML_DOCTYPE = r"<!doctype\s(?!html)[^>\[]*+(?:\[.*?\]\s*)?>"
_PROLOGUE = rf"(?:\s|\ufeff|<\?[^>]*>|<!--.*?-->|{_XML_DOCTYPE})*+"
_ROOT = re.compile(rf"{_PROLOGUE}<([!\w:.-]+)", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class RawFile:
    """A response's unpacked body, and what is wanted from it. It is decoded only if someone asks."""

    body: bytes
    content_type: str
    url: str
    options: ReadOptions
    seconds: float  # within which a reader that can stop early does so

    @cached_property
    def media_type(self) -> str:
        return self.content_type.partition(";")[0].partition(",")[0].strip().lower()

    @cached_property
    def text(self) -> str:
        """The body, decoded as a browser would."""
        _, text = html_to_unicode(self.content_type, self.body, url=self.url)
        return text

    @cached_property
    def root(self) -> str:
        """The name of the element that the text opens with, in lower case, or "" if it is no markup."""
        found = _ROOT.match(self.text[:OPENING_LENGTH])
        return found[1].lower() if found else ""
