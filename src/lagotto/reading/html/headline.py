"""Which block is a page's headline, and what the page is called."""

import re

from turbohtml import unescape

from lagotto import urls
from lagotto.reading.html.metadata import PageMetadata
from lagotto.reading.html.outline import LINKS, WITHIN, Outline, Within

_H1, _HEADING = int(Within.H1), int(Within.HEADING)
_SEPARATOR = re.compile(r"\s+(?:[-|–—·•»/]|::)\s+|\s*[|｜]\s*")
_LONGEST_TITLE = 300
_NOT_LETTERS = re.compile(r"[\W_]+")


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
    sites = {
        _letters(metadata.meta_value("og:site_name")),
        *map(_letters, urls.split(metadata.url).host.split(".")[:-1]),
    } - {""}
    sites.add(_letters(urls.split(metadata.url).site))
    letters = _letters(headline)
    if letters and letters not in sites:
        words = set(headline.casefold().split())
        agreed = (
            letters in _letters(c) or 2 * len(words & set(c.casefold().split())) >= len(words) for c in titles
        )
        if not titles or any(agreed):
            return headline[:_LONGEST_TITLE]
    title = titles[0] if titles else headline
    cuts = list(_SEPARATOR.finditer(title))
    if (
        cuts
        and not (last := title[cuts[-1].end() :]).isdigit()
        and (_letters(last) in sites or len(last) < min(30, len(title) / 2))
    ):
        title = title[: cuts[-1].start()]
    return title[:_LONGEST_TITLE]


def _declared_titles(metadata: PageMetadata) -> list[str]:
    titles = (
        metadata.meta_value("og:title", "twitter:title"),
        unescape(metadata.json_ld_value("headline")),
        metadata.title,
    )
    return [declared[:1000] for declared in titles if declared]


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text).casefold()
