"""One fetch serves every caller, for as long as the site allows and no longer."""

import random
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.reading import samples
from tests.support.searxng import hit
from tests.support.server import wait_for
from tests.support.site import Reply, Site, article, prose, redirect

NO_STORE = {"Cache-Control": "no-store"}
NO_CACHE = {"Cache-Control": "no-cache"}
OPTIONS = [
    {},
    {"format": "text"},
    {"extract_depth": "advanced"},
    {"include_images": True},
    {"format": "text", "extract_depth": "advanced", "include_images": True},
]


def title(server, url, **fields):
    """The page's title, or why there is none."""
    response = server.ask("/extract", urls=url, **fields)
    return response["results"][0]["title"] if response["results"] else response["failed_results"][0]["error"]


def test_one_fetch_serves_every_format_depth_and_operation(server, searxng, site):
    url = site.add("/", article("Otters", prose(1) + ' <a href="/more">More</a>'))
    texts = [server.ask("/extract", urls=url, **each)["results"][0]["raw_content"] for each in OPTIONS]
    assert ["[More]" in text for text in texts] == [True, False, True, True, False]
    searxng.hits = [hit(url)]
    found = server.ask("/search", query=f"river {site.port}", include_raw_content=True)
    assert prose(1) in found["results"][0]["raw_content"]
    assert prose(1) in server.ask("/crawl", url=url, limit=1)["results"][0]["raw_content"]
    assert url in server.ask("/map", url=url, limit=1)["results"]
    assert len(site.hits("/")) == 1


def test_callers_who_ask_at_once_share_even_a_page_that_is_not_kept(server, site):
    url = site.add("/", article("Shared"), headers=NO_STORE, delay=1.5)
    with ThreadPoolExecutor(6) as threads:
        crawl = threads.submit(server.ask, "/crawl", url=url, limit=1)
        assert set(threads.map(lambda each: title(server, url, **each), OPTIONS)) == {"Shared"}
    assert crawl.result()["results"]
    assert len(site.hits("/")) == 1


@pytest.mark.parametrize("operation", ["/crawl", "/map"])
def test_what_a_crawl_fetched_can_be_extracted_from_the_cache_alone(server, site, operation):
    inner = site.add("/inner", article("Inner"))
    server.ask(operation, url=site.add("/", article("Home", '<a href="/inner">In</a>')), max_depth=2)
    site.close()
    assert title(server, inner, max_age_hours=-1, format="text") == "Inner"


def test_a_redirects_target_is_kept_under_its_own_address(server, site):
    target = site.add("/new", article("New"))
    assert title(server, site.add("/old", redirect("/new", 301))) == "New"
    assert title(server, target, max_age_hours=-1) == "New"
    assert title(server, site.url("/old"), max_age_hours=-1) == "New"
    assert title(server, site.add("/older", redirect("/new"))) == "New"
    assert len(site.hits("/new")) == 1


def test_a_kept_redirect_is_asked_again_before_its_target_is(server, site):
    for name in ("One", "Two"):
        site.add_in_turn(f"/{name}", Reply(article(name), headers=NO_STORE), Reply(status=403))
    url = site.add_in_turn("/download", redirect("/One"), redirect("/Two"))
    assert [title(server, url), title(server, url)] == ["One", "Two"]


@pytest.mark.parametrize(
    "door",
    [
        redirect("/account", **{"Set-Cookie": "who=me"}),
        Reply('<meta http-equiv="refresh" content="0; url=/account">', headers={"Set-Cookie": "who=me"}),
    ],
    ids=["redirect", "meta refresh"],
)
def test_a_page_that_a_cookie_opened_is_not_kept_under_its_own_address(server, site, door):
    account = site.add("/account", lambda request: article(request.headers.get("cookie", "Log in")))
    login = site.add("/login?token=secret", door)
    assert [title(server, url) for url in (login, account, login, account)] == ["who=me", "Log in"] * 2
    assert len(site.requests) == 3
    assert title(server, login, max_age_hours=0) == "who=me"


def test_a_page_that_sets_a_cookie_and_redirects_to_itself_is_no_loop(server, site):
    def page(request):
        return article("In") if "cookie" in request.headers else redirect("/", **{"Set-Cookie": "a=1"})

    url = site.add("/", page)
    assert [title(server, url), title(server, url, format="text")] == ["In", "In"]
    assert len(site.requests) == 2


def test_nothing_that_a_password_led_to_is_kept(server, site):
    target = site.add("/inside", article("Inside"))
    assert title(server, site.add("/", redirect(target)).replace("//", "//u:p@")) == "Inside"
    assert "not in the cache" in title(server, target, max_age_hours=-1)


@pytest.mark.parametrize(("vary", "fetches"), [("*", 2), ("Accept, *", 2), ("Accept-Encoding, Cookie", 1)])
def test_a_page_that_varies_with_anything_is_not_kept(server, site, vary, fetches):
    url = site.add("/", article("Page"), headers={"Vary": vary})
    assert [title(server, url), title(server, url, max_age_hours=1)] == ["Page", "Page"]
    assert len(site.requests) == fetches


@pytest.mark.parametrize(
    ("newer", "seen"),
    [
        (Reply(status=404), "404"),
        (Reply(status=410), "410"),
        (Reply(status=401), "401"),
        (Reply(article("New"), headers=NO_STORE), "New"),
        (Reply(article("New"), headers={"Cache-Control": "private"}), "New"),
        (Reply(article("New"), headers={"Vary": "*"}), "New"),
        (Reply(""), "empty"),
        (redirect("/gone", **NO_STORE), "404"),
    ],
    ids=["404", "410", "401", "no-store", "private", "vary", "empty", "redirect"],
)
def test_what_a_forced_fetch_saw_ends_the_old_copy_for_every_caller(server, site, newer, seen):
    url = site.add("/", article("Old"))
    alias = site.add("/alias", redirect("/", 301))
    assert [title(server, alias), title(server, url, format="text")] == ["Old", "Old"]
    site.add("/", newer)
    assert seen in title(server, url, max_age_hours=0)
    assert "not in the cache" in title(server, url, format="text", max_age_hours=-1)
    assert seen in title(server, url, format="text")
    assert seen in title(server, alias)


def test_a_new_version_replaces_the_old_in_every_format(server, site):
    url = site.add_in_turn("/", article("Old"), article("New"))
    assert {title(server, url, **each) for each in OPTIONS} == {"Old"}
    assert title(server, url, max_age_hours=0) == "New"
    assert {title(server, url, **each) for each in OPTIONS} == {"New"}


@pytest.mark.parametrize("seed", range(3))
def test_no_caller_gets_an_older_version_than_any_caller_has_seen(server, site, seed):
    chance = random.Random(seed)
    rules = [{}, NO_STORE, NO_CACHE, {"Cache-Control": "max-age=600"}]
    version, rule, newest_seen = 1, {}, 0

    def page(request):
        headers = rule | {"ETag": f'"{version}"'}
        if version % 4 == 0:
            return Reply(status=410)
        if request.headers.get("if-none-match") == headers["ETag"]:
            return Reply(status=304, headers=headers)
        return Reply(article(str(version)), headers=headers)

    addresses = [site.add("/", page), site.add("/alias", redirect("/", 301))]
    for _ in range(60):
        if chance.random() < 0.3:
            version, rule = version + 1, chance.choice(rules)
        max_age = chance.choice([None, None, 0, 1, -1])
        shown = title(server, chance.choice(addresses), max_age_hours=max_age, **chance.choice(OPTIONS))
        if max_age == -1 and "not in the cache" in shown:
            continue
        seen = version if "410" in shown else int(shown)
        assert seen >= (version if max_age == 0 else newest_seen)
        newest_seen = seen


def test_a_revalidated_page_can_be_read_in_another_format(server, site):
    first = Reply(article("Kept"), headers={"ETag": '"1"', "Cache-Control": "max-age=60", "Age": 60})
    url = site.add_in_turn("/", first, Reply(status=304))
    assert [title(server, url, **each) for each in OPTIONS] == ["Kept"] * len(OPTIONS)
    assert [request.headers.get("if-none-match") for request in site.requests] == [None, '"1"']


def test_a_304_that_forbids_keeping_the_page_ends_its_copy(server, site):
    first = Reply(article("Kept"), headers={"ETag": '"1"'})
    url = site.add_in_turn("/", first, Reply(status=304, headers=NO_STORE))
    assert [title(server, url), title(server, url, max_age_hours=0, format="text")] == ["Kept", "Kept"]
    assert "not in the cache" in title(server, url, max_age_hours=-1)


@pytest.mark.parametrize("outage", [Reply(status=500), Reply(delay=30)], ids=["error", "silence"])
def test_a_stale_copy_stands_in_for_any_format_and_behind_a_redirect(server, site, outage):
    site.add_in_turn("/page", Reply(article("Old"), headers=NO_CACHE), outage)
    url = site.add_in_turn("/", redirect("/page", **{"Set-Cookie": "a=1"}), outage)
    assert title(server, url) == "Old"
    response = server.ask("/extract", urls=url, format="text", timeout=2)
    assert response["results"][0]["title"] == "Old"
    assert "stale" in response["warnings"][0]


def test_a_pdf_with_blank_pages_is_kept_with_its_warning(server, site):
    pdf = samples.pdf([samples.column([prose(1, 1)]), [], [], []])
    url = site.add("/a.pdf", pdf, content_type="application/pdf")
    for _ in range(2):
        assert "have no text" in server.ask("/extract", urls=url)["warnings"][0]
    assert len(site.requests) == 1


def test_a_crawl_obeys_robots_txt_on_every_hop_that_an_extract_fetched_or_is_fetching(server, site):
    site.add("/robots.txt", "User-agent: *\nDisallow: /private", content_type="text/plain")
    site.add("/end", article("End"))
    site.add("/private", redirect("/end"))
    url = site.add("/", Reply(status=302, headers={"Location": "/private"}, delay=0.5))
    with ThreadPoolExecutor() as threads:
        crawl = threads.submit(server.post, "/crawl", url=url)
        wait_for(lambda: site.hits("/"))
        assert title(server, url) == "End"
    assert [crawl.result().status_code, server.post("/crawl", url=url).status_code] == [403, 403]
    assert len(site.hits("/private")) == 1


def test_a_caller_with_more_time_takes_over_the_download_of_one_who_left(server, site):
    url = site.add("/", Reply(article("Slow"), delay=1.5))
    with ThreadPoolExecutor() as threads:
        threads.submit(title, server, url, timeout=1)
        wait_for(lambda: site.requests)
        assert title(server, url, timeout=20, format="text") == "Slow"
    assert len(site.requests) == 1


def test_a_caller_with_more_time_waits_out_what_a_hasty_one_could_not(server, site):
    url = site.add_in_turn("/", Reply(status=503, headers={"Retry-After": 1}, delay=0.5), article("At last"))
    with ThreadPoolExecutor() as threads:
        threads.submit(title, server, url, timeout=1)
        wait_for(lambda: site.requests)
        assert title(server, url, timeout=20) == "At last"


@pytest.mark.parametrize(
    ("header", "body", "shown"),
    [
        ("0; url=/new", article("Old"), "New"),
        ("0;URL='/new'", "", "New"),
        ("1, /new", article("Old"), "New"),
        ("5; url=/new", article("Old", "You will be sent on shortly."), "New"),
        ("5; url=/new", "", "New"),
        ("5; url=/new", article("Old", prose(1, 20)), "Old"),
        ("600; url=/new", article("Old", "Your session ends in ten minutes."), "Old"),
        ("0", article("Old"), "Old"),
        ("0; url=/old#top", article("Old"), "Old"),
        ("soon; url=/new", article("Old"), "Old"),
        ("0; url=javascript:alert(1)", article("Old"), "Old"),
    ],
    ids=range(11),
)
def test_a_refresh_header_is_followed_when_it_stands_for_a_redirect(server, site, header, body, shown):
    site.add("/new", article("New"))
    url = site.add("/old", body, headers={"Refresh": header})
    assert [title(server, url), title(server, url, max_age_hours=-1)] == [shown, shown]


def test_refresh_headers_in_a_loop_end(server, site):
    site.add("/b", "B", headers={"Refresh": "0; url=/a"})
    assert "loop" in title(server, site.add("/a", "A", headers={"Refresh": "0; url=/b"}))


def test_no_copy_is_fresh_after_the_clock_steps_back(serve, site, tmp_path):
    stepped = tmp_path / "stepped"
    launcher = (
        "import os, time; from lagotto.cli import main; now = time.time\n"
        f"time.time = lambda: now() - 7200 * os.path.exists({str(stepped)!r})\n"
        "main()"
    )
    server = serve(command=[sys.executable, "-c", launcher])
    forced = site.add_in_turn("/forced", article("Old"), article("New"))
    brief = site.add_in_turn("/brief", Reply(article("Old"), headers=NO_CACHE), article("New"))
    assert [title(server, forced), title(server, brief)] == ["Old", "Old"]
    stepped.touch()
    assert [title(server, forced, max_age_hours=0), title(server, brief)] == ["New", "New"]


def test_a_page_whose_body_did_not_fit_the_cache_is_fetched_again_when_the_body_is_needed(serve, tmp_path):
    ballast = random.Random(1).randbytes(900_000).hex()
    page = Reply(article("Large", head=f"<!--{ballast}-->"), headers={"ETag": '"1"'})
    with Site() as site:
        url = site.add("/", lambda request: Reply(status=304) if "if-none-match" in request.headers else page)
        first = serve(cache_max_mb=1, data_dir=tmp_path)
        assert title(first, url) == "Large"
        first.stop()
        server = serve(cache_max_mb=1, data_dir=tmp_path)
        assert (title(server, url), len(site.requests)) == ("Large", 1)
        assert title(server, url, format="text", max_age_hours=0) == "Large"
        assert [request.headers.get("if-none-match") for request in site.requests] == [None, '"1"', None]


def test_replicas_share_responses_and_deletions(serve, site, redis):
    one, other = (serve(redis_url=redis.url) for _ in range(2))
    url = site.add_in_turn("/", article("Shared"), Reply(status=410))
    assert title(one, url) == "Shared"
    wait_for(lambda: title(other, url, format="text", max_age_hours=-1) == "Shared")
    assert "410" in title(other, url, max_age_hours=0)
    wait_for(lambda: "not in the cache" in title(one, url, max_age_hours=-1))


@pytest.mark.parametrize(
    ("status", "headers"), [(202, {}), (206, {"Content-Range": "bytes 0-99/5000"}), (206, {})]
)
def test_a_partial_or_provisional_answer_is_told_and_not_kept(server, site, status, headers):
    url = site.add_in_turn("/", Reply(article("Half"), status, headers=headers), article("Whole"))
    assert str(status) in server.ask("/extract", urls=url)["warnings"][0]
    response = server.ask("/extract", urls=url)
    assert (response["results"][0]["title"], response.get("warnings")) == ("Whole", None)


def test_a_range_that_covers_the_whole_page_is_the_page(server, site):
    page = article("Whole")
    url = site.add("/", page, status=206, headers={"Content-Range": f"bytes 0-{len(page) - 1}/{len(page)}"})
    assert "warnings" not in server.ask("/extract", urls=url)
