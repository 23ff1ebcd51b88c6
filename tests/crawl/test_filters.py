"""Regex filters, and what counts as the same site."""

import pytest

from lagotto.operations.crawl.scope import Scope, UrlFilters
from lagotto.operations.crawl.types import CrawlSpec
from lagotto.urls import repair
from tests.crawl.sites import build, page


def scope(start="https://example.com/", blocked=(), **fields):
    return Scope(start, UrlFilters(CrawlSpec(url=start, **fields), blocked))


def test_selected_pages_are_reached_through_hubs_that_do_not_match(site, walk):
    others = [f"/other{n}" for n in range(30)]
    build(site, {"/": [*others, "/c/"], "/c/": ["/c/old/1", "/c/new/1", "/c/new/2"]})
    assert walk(select_paths=["/c/new/.*"], max_depth=2) == ["/c/new/1", "/c/new/2"]
    assert not site.hits("/c/old/1")


def test_excluded_pages_are_never_requested(site, walk):
    build(site, {"/": ["/admin/a", "/b", "/b?sort=up"], "/admin/a": ["/c"]})
    assert walk(exclude_paths=["^/admin/", r"\?sort="], max_depth=2) == ["/", "/b"]
    assert not site.hits("/admin/a")


def test_hosts_are_selected_and_excluded_by_regex(site, other, walk):
    outside = build(other, {"/x": []})
    site.add("/", page("home", outside, build(site, {"/a": []})))
    assert walk(select_domains=[r"^127\.0\.0\.2$"]) == [outside]
    assert walk(exclude_domains=[r"\.2$"]) == ["/", "/a"]


def test_filters_that_match_nothing_say_so(server, site):
    response = server.ask("/map", url=build(site, {"/": ["/a"]}), select_paths="/docs/.*")
    assert response["results"] == []
    assert "no page matched" in response["warnings"][0]


@pytest.mark.parametrize("field", ["select_paths", "exclude_paths", "select_domains", "exclude_domains"])
def test_a_wrong_regex_is_named_before_anything_is_fetched(server, endpoint, site, field):
    response = server.post(endpoint, url=site.url(), **{field: ["/ok", "*.html"]})
    assert response.status_code == 400
    assert f"{field}[1]: not a valid regular expression (no argument" in response.json()["detail"]["error"]
    assert not site.requests


def test_a_regex_that_would_backtrack_for_ever_is_harmless(site, walk):
    long = "/" + "a" * 200 + "!"
    build(site, {"/": [long]})
    assert walk(exclude_paths=["^/(a+)+$"]) == ["/", long]


def test_www_the_scheme_and_its_own_port_make_no_other_site_or_page():
    spellings = ["https://www.example.com/a", "https://example.com:443/a", "http://EXAMPLE.com/a"]
    targets = [scope().target(repair(url)) for url in spellings]
    assert {(target.key, target.external) for target in targets} == {("example.com/a", False)}


def test_a_subdomain_joins_the_site_only_when_selected():
    docs = "https://docs.example.com/a"
    assert scope().target(docs).external
    assert not scope(select_domains=[r"^docs\.example\.com$"], allow_external=False).target(docs).external
    assert scope(select_domains=["example"]).target("https://notexample.com/").external


def test_blocked_domains_are_not_even_listed():
    assert scope(blocked=["ads.example"]).target("https://x.ads.example/") is None


@pytest.mark.parametrize(
    ("pattern", "url"),
    [
        ("/café/.*", "https://example.com/caf%C3%A9/menu"),
        (r"\.html$", "https://example.com/a.html?v=2"),
        ("^/guide/", "https://example.com/#/guide/start"),
    ],
)
def test_paths_match_as_people_write_them(pattern, url):
    assert not scope(select_paths=[pattern]).target(url).hub
    assert scope(exclude_paths=[pattern]).target(url) is None
