"""The `site:` and `-site:` operators of a query."""

import re

from msgspec import Struct

from lagotto import urls

# Also as a part of `(site:a.com OR site:b.com)`, and before a sentence's punctuation.
_SITE_TERM = re.compile(r"(?<!\S)(?:OR\s|\()?(?P<minus>-?)site:(?P<names>[^\s()?!;]+)[)?!;]*", re.IGNORECASE)


class SiteTerms(Struct, frozen=True):
    """A query taken apart into its words and the domains that its operators name."""

    words: str
    included: list[urls.Domain]
    excluded: list[urls.Domain]


def parse_site_terms(query: str) -> SiteTerms:
    included: list[str] = []
    excluded: list[str] = []
    for term in _SITE_TERM.finditer(query):
        names = [name.strip("\"'") for name in term["names"].split(",")]
        if term["minus"]:
            excluded += names
        else:
            included += names
    words = " ".join(_SITE_TERM.sub(" ", query).split())
    return SiteTerms(words, urls.domains_in(included), urls.domains_in(excluded))
