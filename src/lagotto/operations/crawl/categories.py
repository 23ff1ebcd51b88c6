"""Tavily's older `categories`, which name the usual sections of a site."""

import re
from collections.abc import Iterable

DOCUMENTATION = "Documentation"

# The words by which an address shows each section, besides the category's own name.
_WORDS = {
    "documentation": "doc guide reference manual tutorial api help learn",
    "blog": "post article news",
    "community": "forum discuss discussion",
    "about": "company mission",
    "contact": "support",
    "terms": "legal tos",
    "pricing": "price plan",
    "careers": "job hiring",
    "e-commerce": "shop store product",
    "authentication": "auth login signin signup register",
    "developer": "dev api sdk doc",
    "media": "press news newsroom video",
    "events": "webinar conference",
    "people": "team staff leadership",
}
_BY_STEM = {name.removesuffix("s"): words.split() for name, words in _WORDS.items()}


def path_words(categories: Iterable[str]) -> set[str]:
    stems = {category.lower().removesuffix("s") for category in categories}
    return stems.union(*(_BY_STEM.get(stem, ()) for stem in stems))


def shows(words: set[str], text: str) -> bool:
    return any(word.removesuffix("s") in words or word in words for word in text.lower().split())


def mentions_documentation(instructions: str) -> bool:
    return bool(re.search(r"\bdoc(?:s|umentation)?\b", instructions, re.IGNORECASE))
