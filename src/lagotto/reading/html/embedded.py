"""Article text that a page carries as data for its scripts: JSON-LD, or a framework's state."""

import json
import re
from collections.abc import Iterator
from html import escape
from typing import Any

from turbohtml import parse

from lagotto.reading.html.metadata import PageMetadata

_ASSIGNMENT = re.compile(r"\b__\w{1,40}(?:['\"]\])?\s*=\s*(JSON\.parse\()?(?=[{\[\"])")
_BODY_KEY = re.compile(
    r"(?:article|post|story|main|full|raw)?_?(?:body|content|text|html|markdown|rendered|cooked)+_?(?:html)?",
    re.IGNORECASE,
)
_BOILERPLATE_KEY = re.compile(
    r"i18n|locale|translation|messages|consent|cookie|footer|menu|nav|related|legal", re.IGNORECASE
)
_TAG = re.compile(r"</(?:p|div|h\d|li|a|b|em|strong)>|<br")
_SHORTEST = 100


def declared_article(metadata: PageMetadata) -> str:
    """JSON-LD's article, as HTML."""
    return "" if _is_paywalled(metadata) else _as_html(metadata.json_ld_value("articleBody"))


def state_article(source: str, metadata: PageMetadata) -> str:
    """The prose in a script shell's state, as HTML."""
    if _is_paywalled(metadata):
        return ""
    texts = dict.fromkeys(text for state in _states(source) for text in _prose(state))
    return "".join(map(_as_html, texts)) if sum(map(len, texts)) >= _SHORTEST else ""


def _is_paywalled(metadata: PageMetadata) -> bool:
    return any(str(item.get("isAccessibleForFree")).lower() == "false" for item in metadata.json_ld)


def _states(source: str) -> Iterator[Any]:
    decode = json.JSONDecoder(strict=False).raw_decode
    for script in parse(source, positions=False).iter_elements("script"):
        code = script.text.strip()
        try:
            if (script.attr("type") or "").endswith("json"):
                yield decode(code)[0]
            elif found := _ASSIGNMENT.search(code):
                state = decode(code, found.end())[0]
                yield decode(state)[0] if found[1] and isinstance(state, str) else state
        except (ValueError, RecursionError):
            continue


def _prose(state: Any) -> Iterator[str]:
    pending = [("", state)]
    while pending:
        key, value = pending.pop()
        if isinstance(value, dict):
            pending += [item for item in reversed(value.items()) if not _BOILERPLATE_KEY.search(item[0])]
        elif isinstance(value, list):
            pending += [(key, item) for item in reversed(value)]
        elif isinstance(value, str) and len(key) < 30 and _BODY_KEY.fullmatch(key) and _reads_as_prose(value):
            yield value


def _reads_as_prose(text: str) -> bool:
    """As against a label, a token, a style sheet or a script."""
    spaced = text.count(" ") >= 5 or not text.isascii()
    return len(text) >= 30 and spaced and text.count("{") * 100 < len(text)


def _as_html(text: str) -> str:
    text = text.encode(errors="ignore").decode()  # JSON can spell half of a surrogate pair
    if _TAG.search(text):
        return f"<div>{text}</div>"
    return "".join(f"<p>{escape(line, quote=False).replace('&amp;', '&')}</p>" for line in text.splitlines())
