"""What a crawl's `instructions` or `categories` ask for, on the site at hand."""

import re
from typing import NamedTuple, Self
from urllib.parse import unquote

from lagotto import urls
from lagotto.operations.crawl.types import CrawlSpec
from lagotto.ranking import names_a_topic
from lagotto.types import Document

# The words by which an address shows each category, besides the category's own name.
_CATEGORIES = {
    "documentation": "doc guide reference manual tutorial api help learn",
    "blog": "post article news",
    "community": "forum discuss discussion",
    "about": "company mission",
    "contact": "support",
    "term": "legal tos",
    "pricing": "price plan",
    "career": "job hiring",
    "e-commerce": "shop store product",
    "authentication": "auth login signin signup register",
    "developer": "dev api sdk doc",
    "media": "press news newsroom video",
    "event": "webinar conference",
    "people": "team staff leadership",
}
_DOCUMENTATION = re.compile(r"\bdoc(?:s|umentation)?\b", re.IGNORECASE)
_PHRASES = re.compile(r"([,;]|\b(?:and|or|not)\b)")
_LONGEST = 400  # characters of the instructions that the ranker reads


class CrawlTopic(NamedTuple):
    """What a crawl looks for."""

    text: str  # for the ranker; may be empty
    sections: frozenset[str] = frozenset()  # a page in one of these is wanted whatever it says

    @classmethod
    def of(cls, spec: CrawlSpec, start: Document) -> Self | None:
        """None if any page will do, as for "get everything"."""
        instructions = (spec.instructions or "")[:_LONGEST]
        if instructions and names_a_topic(instructions):
            return cls(_without_the_sites_name(instructions, start))
        names = {category.lower().removesuffix("s") for category in spec.categories}
        if _DOCUMENTATION.search(instructions):
            names.add("documentation")
        # A site with no section for its documentation is documentation all over.
        if not names or ("documentation" in names and not _has_documentation_section(start)):
            return None
        words = set(names)
        for name in names:
            words.update(_CATEGORIES.get(name, "").split())
        return cls(", ".join(filter(names_a_topic, spec.categories)), frozenset(words))

    def covers(self, section: str) -> bool:
        words = section.lower().split()
        return any(word in self.sections or word.removesuffix("s") in self.sections for word in words)


def path_words(url: str) -> str:
    parts = urls.split(url)
    return _words(re.sub(r"\.\w{2,5}$", "", parts.path) + parts.fragment)


def section(url: str) -> str:
    """The part of its site that a page is in: `blog` for /blog/my-trip and for blog.example.com/my-trip."""
    parts = urls.split(url)
    subdomains = [label for label in parts.host.split(".")[:-2] if label != "www" and not label.isdigit()]
    *folders, name = (parts.path + parts.fragment).split("/")
    return _words(" ".join(subdomains + folders)) or _words(name.partition(".")[0])


def _words(text: str) -> str:
    return re.sub(r"[\W_]+", " ", unquote(text)).strip()[:200]


def _has_documentation_section(start: Document) -> bool:
    site = urls.split(start.url).site
    for link in start.links[:1000]:
        if urls.split(link.url).site.endswith(site) and _DOCUMENTATION.search(section(link.url)):
            return True
    return False


def _without_the_sites_name(instructions: str, start: Document) -> str:
    """On Python's site, every page is close to "Python on Windows". Only "Windows" tells them apart."""
    labels = [set(_words(link.text).lower().split()) for link in start.links[:1000]]
    domain = urls.split(start.url).host.split(".")[-2:-1]

    def unless_everywhere(match: re.Match[str]) -> str:
        word = match[1].lower()
        links_with_word = sum(word in label for label in labels)
        if word in domain or links_with_word >= max(5, len(labels) / 6):
            return ""
        return match[0]

    def trim(phrase: str) -> str:
        rest = re.sub(r"(?<!\S)(\w{4,})(?:['’]s)?(?!\S)", unless_everywhere, phrase)
        return rest if names_a_topic(rest) else phrase

    return "".join(map(trim, _PHRASES.split(instructions)))
