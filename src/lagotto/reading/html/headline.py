"""Which block is a page's headline, and what the page is called."""

import re

from turbohtml import unescape

from lagotto import urls
from lagotto.reading.html.metadata import Metadata
from lagotto.reading.html.outline import LINKS, WITHIN, Outline, Within

_H1, _HEADING = int(Within.H1), int(Within.HEADING)
_SEPARATOR = re.compile(r"\s+(?:[-|–—·•»/]|::)\s+|\s*[|｜]\s*")
_LONGEST_TITLE = 300
_NOT_LETTERS = re.compile(r"[\W_]+")


def find_headline(outline: Outline, about: Metadata) -> int | None:
    """The heading that agrees best with the page's declared titles, or else its first `<h1>`."""
    claims = [_letters(claim) for claim in _claims(about)]
    site = _letters(about.say("og:site_name"))
    best, best_score = None, 0.0
    for number, counts in enumerate(outline.counts):
        if counts[WITHIN] & _HEADING and (text := _letters(outline.texts[number][:300])):
            score = max((len(text) / len(claim) for claim in claims if text in claim), default=0) - 0.4
            if counts[WITHIN] & _H1:
                score += 0.8 - 0.3 * bool(counts[LINKS])
            if text == site:
                score /= 10
            if score > best_score:
                best, best_score = number, score
    return best


def choose_title(about: Metadata, headline: str = "") -> str:
    """The headline if the declared titles bear it out, or else the first of those, less the site's name."""
    headline = headline.rstrip("¶§🔗\u200b ").removesuffix(" #")
    claims = _claims(about)
    sites = {
        _letters(about.say("og:site_name")),
        *map(_letters, urls.split(about.url).host.split(".")[:-1]),
    } - {""}
    sites.add(_letters(urls.split(about.url).site))
    letters = _letters(headline)
    if letters and letters not in sites:
        words = set(headline.casefold().split())
        agreed = (
            letters in _letters(c) or 2 * len(words & set(c.casefold().split())) >= len(words) for c in claims
        )
        if not claims or any(agreed):
            return headline[:_LONGEST_TITLE]
    title = claims[0] if claims else headline
    cuts = list(_SEPARATOR.finditer(title))
    if (
        cuts
        and not (last := title[cuts[-1].end() :]).isdigit()
        and (_letters(last) in sites or len(last) < min(30, len(title) / 2))
    ):
        title = title[: cuts[-1].start()]
    return title[:_LONGEST_TITLE]


def _claims(about: Metadata) -> list[str]:
    claims = (about.say("og:title", "twitter:title"), unescape(about.fact("headline")), about.title)
    return [claim[:1000] for claim in claims if claim]


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text).casefold()
