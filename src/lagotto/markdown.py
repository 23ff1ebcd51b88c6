"""The one grammar of Markdown's links and code.

It finds links where they stand in the text, which a full parser does not tell, and it takes linear time on
any input. `CODE`, `LABEL` and `TARGET` are parts for larger patterns.
"""

import re
from collections.abc import Iterator

from msgspec import Struct

# A fenced block, which runs to the end if it is never closed, or a span within one line.
CODE = r"`(?<!``)(?P<fence>`{2,}+)[^`\n]*+\n(?s:.*?)(?:`(?P=fence)|\Z)|`[^`\n]{1,300}+`"
# What stands between a link's square brackets. It may hold escapes, and one more level of brackets.
LABEL = r"(?:[^\[\]\\\n]|\\.|\[[^\[\]\n]{0,100}+\]){0,400}+"
_DESTINATION = r"(?:[^()\s]++|\([^()\s]*+\))*+"
_TITLE = r"""(?: ++"[^"\n]*+"| ++'[^'\n]*+')?"""
# What follows the label: `(destination "title")`.
TARGET = rf"\( *+{_DESTINATION}{_TITLE} *+\)"

# Without a scheme, `handlers[0](event)` would pass for a link.
_WEB_TARGET = rf"(?=\( *+<?https?://){TARGET}"
# Each alternative opens with a plain character and only then looks back, which is found many times faster.
_WEB_IMAGE = re.compile(rf"{CODE}|!\[(?P<label>{LABEL})\]{_WEB_TARGET}")
_WEB_LINK = re.compile(rf"{CODE}|\[(?<!\\\[)(?P<label>{LABEL})\]{_WEB_TARGET}")
_ANY_LINK = re.compile(
    rf"{CODE}|(?<!\\)(?P<image>!?)\[(?P<label>{LABEL})\]\( *+(?P<destination>{_DESTINATION}){_TITLE} *+\)"
)


class MarkdownLink(Struct, frozen=True):
    """A link or an image, and its place in the text."""

    start: int
    end: int
    label: str
    destination: str  # as written, so it may be relative
    is_image: bool


def find_links(markdown: str) -> Iterator[MarkdownLink]:
    """The links and images outside code, in order. An image within a link is a part of its label."""
    for match in _ANY_LINK.finditer(markdown):
        if match["label"] is not None:
            destination = match["destination"].removeprefix("<").removesuffix(">")
            yield MarkdownLink(match.start(), match.end(), match["label"], destination, bool(match["image"]))


def without_links(markdown: str) -> str:
    """Each link or image with a web address becomes its label. Code stays as it is."""
    if "](" not in markdown:
        return markdown
    without_images = _WEB_IMAGE.sub(_label_or_code, markdown)  # first, as an image may be a link's label
    return _WEB_LINK.sub(_label_or_code, without_images)


def _label_or_code(match: re.Match[str]) -> str:
    return match[0] if match["label"] is None else match["label"]
