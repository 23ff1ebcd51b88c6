"""Markdown without its links. On a page full of them, their targets would fill most of each passage."""

import re

_CODE = r"(?<!`)(?P<fence>`{3,}+)[^`\n]*+\n(?s:.*?)(?:(?P=fence)|\Z)|`[^`\n]{1,300}+`"
_LABEL = r"(?:[^\[\]\\\n]|\\.|\[[^\[\]\n]{0,100}+\]){0,400}+"
_TARGET = r"\(<?https?://(?:[^()\s]++|\([^()\s]*+\))*+(?: \"[^\"\n]{0,400}+\")?\)"
_IMAGE = re.compile(rf"{_CODE}|!\[(?P<label>{_LABEL})\]{_TARGET}")
_LINK = re.compile(rf"{_CODE}|(?<!\\)\[(?P<label>{_LABEL})\]{_TARGET}")


def without_links(markdown: str) -> str:
    """Each link and image becomes its words. Code stays as it is."""
    if "](" not in markdown:
        return markdown
    for pattern in (_IMAGE, _LINK):  # an image may be a link's label
        markdown = pattern.sub(lambda match: match[0] if match["label"] is None else match["label"], markdown)
    return markdown
