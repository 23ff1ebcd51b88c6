import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lagotto.sources import SearchQuery, parse_site_terms
from lagotto.sources.query import MAX_CHARACTERS, MAX_WORDS


@pytest.mark.parametrize(
    ("query", "terms"),
    [
        (SearchQuery("  two\n\twords\x00 "), "two words"),
        (SearchQuery("site:a.com first"), "site:a.com first"),
        (SearchQuery("x", sites=("a.com",)), "x site:a.com"),
        (SearchQuery("x", sites=("a.com", "b.org")), "x (site:a.com OR site:b.org)"),
        (SearchQuery("x", sites=tuple(f"host{n}.com" for n in range(150))), "x"),
        (SearchQuery("half a pair \ud83d"), "half a pair"),
        (SearchQuery("富士山" * 500), ("富士山" * 500)[:400]),
    ],
)
def test_terms(query, terms):
    assert query.terms == terms


@pytest.mark.parametrize("filler", ["word " * 500, "lengthyword " * 500, "富士山" * 500 + " "])
def test_a_long_query_keeps_its_site_terms(filler):
    assert SearchQuery(filler + "site:python.org").terms.endswith(" site:python.org")
    assert SearchQuery(filler + "-site:a.com").terms.endswith(" -site:a.com")
    assert SearchQuery(filler + "site:a.com OR site:b.com").terms.endswith(" (site:a.com OR site:b.com)")
    assert SearchQuery(filler, sites=("a.com",)).terms.endswith(" site:a.com")


@pytest.mark.parametrize(
    ("text", "words", "included", "excluded"),
    [
        ("dogs", "dogs", [], []),
        ("dogs (site:a.com OR SITE:www.b.org/blog)", "dogs", ["a.com", "b.org/blog"], []),
        ("-site:a.com what is on site:b.org?", "what is on", ["b.org"], ["a.com"]),
        ("a website:a.com", "a website:a.com", [], []),
    ],
)
def test_site_terms(text, words, included, excluded):
    terms = parse_site_terms(text)
    assert terms.words == words
    assert [domain.host + domain.path for domain in terms.included] == included
    assert [domain.host + domain.path for domain in terms.excluded] == excluded


def test_a_long_query_is_cut_between_words():
    assert set(SearchQuery("lengthyword " * 500).terms.split()) == {"lengthyword"}


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.text(max_size=60) | st.sampled_from(["site:a.com", "-site:b.org", "y" * 500]), max_size=90),
    st.lists(st.sampled_from(["a.com", "b" * 63 + ".org"]), max_size=7),
)
def test_what_is_sent_is_always_bounded(words, sites):
    terms = SearchQuery(" ".join(words), sites=tuple(sites)).terms
    assert len(terms) <= MAX_CHARACTERS
    assert len(terms.split()) <= MAX_WORDS


def test_making_the_sources_loads_no_client_library():
    script = """
import sys
from lagotto.settings import Settings
from lagotto.sources import FallbackSource
settings = Settings(search_sources="searxng,builtin,brave", searxng_url="http://localhost", brave_api_key="k")
FallbackSource(settings, rate_limiter=None)
print(sorted({"httpx2", "turbohtml", "babel"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
