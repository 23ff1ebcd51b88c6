"""Which block is a page's headline, and what the page is called."""

import re

from turbohtml import unescape

from lagotto import urls
from lagotto.reading.html.metadata import PageMetadata
from lagotto.reading.html.outline import LINKS, WITHIN, Outline, Within

_H1, _HEADING = int(Within.H1), int(Within.HEADING)
_SEPARATOR = re.compile(r"\s+(?:[-|–—·•»/]|::)\s+|\s*[|｜]\s*")
_LONGEST_TITLE = 300


def find_headline(outline: Outline, metadata: PageMetadata) -> int | None:
    """The heading that agrees best with the page's declared titles, or else its first `<h1>`."""
    titles = [_letters(declared) for declared in _declared_titles(metadata)]
    site = _letters(metadata.meta_value("og:site_name"))
    best, best_score = None, 0.0
    for number, counts in enumerate(outline.counts):
        if counts[WITHIN] & _HEADING and (text := _letters(outline.texts[number][:300])):
            score = (
                max((len(text) / len(declared) for declared in titles if text in declared), default=0) - 0.4
            )
            if counts[WITHIN] & _H1:
                score += 0.8 - 0.3 * bool(counts[LINKS])
            if text == site:
                score /= 10
            if score > best_score:
                best, best_score = number, score
    return best


def choose_title(metadata: PageMetadata, headline: str = "") -> str:
    """The headline if the declared titles bear it out, or else the first of those, less the site's name."""
    headline = headline.rstrip("¶§🔗\u200b ").removesuffix(" #")
    titles = _declared_titles(metadata)
    sites = _site_names(metadata)
    letters = _letters(headline)
    is_telling = letters and letters not in sites
    if is_telling and (not titles or any(_agrees(headline, title) for title in titles)):
        return headline[:_LONGEST_TITLE]
    return _without_site_name(titles[0] if titles else headline, sites)[:_LONGEST_TITLE]


def _site_names(metadata: PageMetadata) -> set[str]:
    address = urls.split(metadata.url)
    names = [metadata.meta_value("og:site_name"), *address.host.split(".")[:-1]]
    return {_letters(name) for name in names} - {""} | {_letters(address.site)}


def _agrees(headline: str, title: str) -> bool:
    """Whether a title holds the headline, or half of its words."""
    words = set(headline.casefold().split())
    shared = words & set(title.casefold().split())
    return _letters(headline) in _letters(title) or 2 * len(shared) >= len(words)


def _without_site_name(title: str, sites: set[str]) -> str:
    separators = list(_SEPARATOR.finditer(title))
    if not separators:
        return title
    last = title[separators[-1].end() :]
    names_a_site = _letters(last) in sites or len(last) < min(30, len(title) / 2)
    return title[: separators[-1].start()] if names_a_site and not last.isdigit() else title


def _declared_titles(metadata: PageMetadata) -> list[str]:
    titles = (
        metadata.meta_value("og:title", "twitter:title"),
        unescape(metadata.json_ld_value("headline")),
        metadata.title,
    )
    return [declared[:1000] for declared in titles if declared]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)).casefold()
