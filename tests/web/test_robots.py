import asyncio

import pytest

from lagotto.context import RequestContext
from lagotto.errors import FetchFailed, Refused
from lagotto.settings import Settings
from lagotto.store.rate_limiter import LocalRateLimiter
from lagotto.web.access import Web
from lagotto.web.robots import MAX_CRAWL_DELAY, Robots
from tests.support.site import Reply, Site, redirect

pytestmark = pytest.mark.anyio


@pytest.fixture
async def web():
    web = await Web.open(Settings(allowed_networks=["127.0.0.1"]), LocalRateLimiter())
    yield web
    await web.aclose()


async def allows(robots, url):
    try:
        await robots.admit(url, RequestContext.with_timeout(20))
    except Refused:
        return False
    return True


@pytest.mark.parametrize(
    ("text", "allowed", "disallowed"),
    [
        ("User-agent: *\nDisallow: /a\nAllow: /a/b", ["/", "/a/b/c", "/A"], ["/a", "/about"]),
        ("User-agent: *\nDisallow: /*?q=\nDisallow: /*.pdf$", ["/a.pdf.html"], ["/x?q=1", "/b/a.pdf"]),
        ("User-agent: *\nDisallow: /\n\nUser-agent: LAGOTTO\nDisallow: /a", ["/b"], ["/a"]),
        ("User-agent: lagotto\nDisallow: /a\nUser-agent: lagotto\nDisallow: /b", ["/c"], ["/a", "/b"]),
        ("User-agent: Googlebot\nDisallow: /\nUser-agent: *\nDisallow: /a\nAllow: /a", ["/a"], []),
        ("\ufeffuser-agent:* # all\r\ndisallow:/café\r\n", ["/cafe"], ["/caf%C3%A9"]),
        (b"# \xff\xfe\nUser-agent: *\nDisallow: /a", ["/b"], ["/a"]),
        ("<html><body>Not found</body></html>", ["/"], []),
        ("", ["/"], []),
    ],
)
async def test_rules_are_read_by_rfc_9309(web, site, text, allowed, disallowed):
    site.add("/robots.txt", text, content_type="text/plain")
    assert [path for path in allowed + disallowed if await allows(web.robots, site.url(path))] == allowed


@pytest.mark.parametrize("status", [401, 403, 404, 410])
async def test_a_missing_file_allows_everything(web, site, status):
    site.add("/robots.txt", Reply("User-agent: *\nDisallow: /", status))
    assert await allows(web.robots, site.url())


async def test_a_file_out_of_reach_allows_nothing_until_it_is_back(web, site):
    site.add_in_turn("/robots.txt", Reply(status=500), Reply(""))
    with pytest.raises(FetchFailed, match=r"500.*robots\.txt"):
        await allows(web.robots, site.url())
    assert await allows(web.robots, site.url())


async def test_outdated_rules_are_renewed_and_stand_while_that_fails(web, site):
    site.add_in_turn("/robots.txt", Reply("User-agent: *\nDisallow: /"), Reply(status=500), Reply(""))
    robots = Robots(web.fetcher, keep_seconds=0)
    assert [await allows(robots, site.url()) for _ in range(3)] == [False, False, True]


async def test_redirects_are_followed_and_a_loop_counts_as_no_file(web, site):
    site.add("/robots.txt", redirect("/moved.txt"))
    site.add("/moved.txt", "User-agent: *\nDisallow: /")
    assert not await allows(web.robots, site.url())
    site.add("/moved.txt", redirect("/robots.txt"))
    assert await allows(Robots(web.fetcher), site.url())


@pytest.mark.parametrize(
    ("asked", "given"), [("0.5", 0.5), ("86400", MAX_CRAWL_DELAY), ("-1", 0), ("nan", 0)]
)
async def test_crawl_delay_is_capped(web, site, asked, given):
    site.add("/robots.txt", f"User-agent: *\nCrawl-delay: {asked}")
    assert await web.robots.admit(site.url(), RequestContext.with_timeout(20)) == given


async def test_the_file_is_fetched_once_even_if_the_first_to_ask_gives_up(web, site):
    site.add("/robots.txt", "", delay=0.3)
    hasty = web.robots.admit(site.url(), RequestContext.with_timeout(0.05))
    first, *rest = await asyncio.gather(
        hasty, *(allows(web.robots, site.url(f"/{n}")) for n in range(20)), return_exceptions=True
    )
    assert isinstance(first, FetchFailed)
    assert rest == [True] * 20
    assert len(site.requests) == 1


async def test_huge_files_are_cut_at_a_line_and_do_not_pile_up(web):
    head = "User-agent: *\nDisallow: /early\n#"
    text = head.ljust(512 * 1024 - len("\nDisallow: /"), "-") + "\nDisallow: /late\n"
    with Site() as a, Site() as b, Site() as c, Site() as d, Site() as e:
        for site in (a, b, c, d, e, a):
            site.add("/robots.txt", text)
            assert [await allows(web.robots, site.url(path)) for path in ("/early", "/other")] == [
                False,
                True,
            ]
        assert (len(a.requests), len(e.requests)) == (2, 1)
