import pytest

from tests.support.site import Reply, article, prose, redirect


def content(server, url, **fields):
    return server.ask("/extract", urls=url, **fields)["results"][0]["raw_content"]


def test_a_result_has_tavilys_shape(server, site):
    url = site.add("/", article("Otters", 'See <a href="/more">more</a>. ' + prose(1)))
    response = server.ask("/extract", urls=url)
    assert response.keys() == {"results", "failed_results", "response_time", "request_id"}
    (result,) = response["results"]
    assert result.keys() == {"url", "title", "raw_content", "images"}
    assert (result["url"], result["title"], result["images"]) == (url, "Otters", [])
    assert f"[more]({site.url('/more')})" in result["raw_content"]
    assert "See more." in content(server, url, format="text")


def test_images_favicon_and_usage_come_when_asked_for(server, site):
    page = article(
        "Otters", prose(1) + '<img src="/o.png" alt="An otter">', head='<link rel="icon" href="/i.ico">'
    )
    asked = {"include_images": True, "include_favicon": True, "include_usage": True}
    response = server.ask("/extract", urls=site.add("/", page), extract_depth="advanced", **asked)
    (result,) = response["results"]
    assert (result["images"], result["favicon"]) == ([site.url("/o.png")], site.url("/i.ico"))
    assert response["usage"] == {"credits": 2}


def test_a_query_picks_passages(server, site):
    fact = "Sea otters have a million hairs on each square inch."
    url = site.add("/", article("Notes", *map(prose, range(8)), fact, *map(prose, range(8, 16))))
    one = content(server, url, query="how many hairs do sea otters have", chunks_per_source=1)
    assert fact in one
    assert len(one) < 1000
    assert content(server, url, query="sea otters by the river", chunks_per_source=3).count(" [...] ") == 2


@pytest.mark.parametrize(
    "bad", ["http://[bad/", "http://h:abc/", "file:///etc/hosts", "http://" + "x" * 9000]
)
def test_one_bad_url_never_fails_its_batch(server, site, bad):
    good = site.add("/", article("Good", prose(1) + '<a href="http://[your-server]/">broken</a>'))
    response = server.ask("/extract", urls=[bad, f" {good}\n"])
    assert [result["url"] for result in response["results"]] == [good]
    assert len(response["failed_results"]) == 1


def test_only_malformed_urls_are_a_400_that_lists_them(server):
    response = server.post("/extract", urls=["http://[bad/"])
    assert response.status_code == 400
    assert response.json()["detail"]["failed_results"][0]["url"] == "http://[bad/"


def test_the_same_page_five_times_is_fetched_once(server, site):
    url = site.add("/", article("Once"), headers={"Cache-Control": "no-store"}, delay=0.1)
    response = server.ask("/extract", urls=[url, url, url, f"{url}#a", f"{url}#b"])
    assert [result["url"] for result in response["results"]] == [url, f"{url}#a", f"{url}#b"]
    assert len(site.requests) == 1


@pytest.mark.parametrize(
    ("headers", "fetches"),
    [
        ({}, 1),
        ({"Cache-Control": "public, max-age=600"}, 1),
        ({"Cache-Control": "max-age=0, s-maxage=600"}, 1),
        ({"Cache-Control": "max-age=600", "Age": "601"}, 2),
        ({"Cache-Control": "no-cache"}, 2),
        ({"Cache-Control": "No-Store"}, 2),
        ({"Cache-Control": "private, max-age=600"}, 2),
        ({"Cache-Control": "max-age=" + "9" * 400}, 2),
        ({"Expires": "0"}, 2),
        ({"Expires": "Fri, 01 Jan 2100 00:00:00 GMT"}, 1),
    ],
)
def test_a_page_is_kept_as_its_headers_say(server, site, headers, fetches):
    url = site.add("/", article("Page"), headers=headers)
    assert content(server, url) == content(server, url)
    assert len(site.requests) == fetches


@pytest.mark.parametrize(
    ("name", "asked"), [("ETag", "if-none-match"), ("Last-Modified", "if-modified-since")]
)
def test_an_outdated_page_is_revalidated(server, site, name, asked):
    mark = '"v1"' if name == "ETag" else "Mon, 01 Jan 2024 00:00:00 GMT"
    first = Reply(article("Kept"), headers={name: mark, "Cache-Control": "no-cache"})
    site.add_in_turn("/page", first, Reply(status=304))
    url = site.add("/", redirect("/page"))
    assert content(server, url) == content(server, url)
    assert [request.headers.get(asked) for request in site.requests] == [None, None, None, mark]


@pytest.mark.parametrize("rule", ["no-cache", "no-store", "max-age=0"])
def test_a_redirect_is_kept_no_longer_than_it_says_however_lasting_its_target(server, site, rule):
    lasting = {"Cache-Control": "max-age=31536000, immutable"}
    releases = [site.add(f"/{name}", article(name), headers=lasting) for name in ("One", "Two")]
    url = site.add_in_turn("/latest", *(redirect(to, **{"Cache-Control": rule}) for to in releases))
    assert "One" in content(server, url)
    assert "Two" in content(server, url)


def test_pictures_from_a_blocked_domain_are_not_listed(serve, site):
    pictures = '<img src="/a.png" alt="Ours"> <img src="https://cdn.blocked.test/b.png" alt="Theirs">'
    url = site.add("/", article("Otters", prose(1) + pictures))
    response = serve(blocked_domains="blocked.test").ask("/extract", urls=url, include_images=True)
    assert response["results"][0]["images"] == [site.url("/a.png")]


def test_failures_and_pages_behind_a_password_are_never_kept(server, site):
    url = site.add_in_turn("/", Reply(status=500), article("One"), article("Two"))
    secret = url.replace("//", "//u:p@")
    assert server.ask("/extract", urls=url)["failed_results"]
    assert "One" in content(server, secret)
    assert "Two" in content(server, secret)
    assert "Two" in content(server, url)


def test_a_bot_check_is_a_failure_and_is_never_kept(server, site):
    url = site.add_in_turn("/", "<title>Just a moment...</title><script></script>", article("Real"))
    assert "blocked" in server.ask("/extract", urls=url)["failed_results"][0]["error"]
    assert "Real" in content(server, url)


def test_max_age_hours_sets_how_old_a_copy_may_be(server, site):
    versions = (Reply(article(name), headers={"Cache-Control": "max-age=0"}) for name in ("One", "Two"))
    url = site.add_in_turn("/", *versions)
    assert (
        "not in the cache" in server.ask("/extract", urls=url, max_age_hours=-1)["failed_results"][0]["error"]
    )
    assert "One" in content(server, url)
    assert "One" in content(server, url, max_age_hours=-1)
    assert "One" in content(server, url, max_age_hours=1)
    assert "Two" in content(server, url, max_age_hours=0)


def test_a_stale_copy_stands_in_for_a_site_that_is_down_but_not_for_a_page_that_is_gone(server, site):
    url = site.add("/", article("Old"), headers={"Cache-Control": "max-age=0"})
    content(server, url)
    site.add("/", Reply(status=500))
    response = server.ask("/extract", urls=url)
    assert response["results"][0]["title"] == "Old"
    assert "stale" in response["warnings"][0]
    assert server.ask("/extract", urls=url, cache_fallback=False)["results"] == []
    assert server.ask("/extract", urls=url, max_age_hours=0)["results"] == []
    assert server.ask("/extract", urls=url, max_age_hours=0, cache_fallback=True)["results"]
    site.add("/", Reply(status=404))
    assert server.ask("/extract", urls=url)["results"] == []


def test_the_cache_outlives_a_restart_but_not_a_narrower_address_policy(serve, site, tmp_path):
    url = site.add("/", article("Intranet"))
    for _ in range(2):
        wide = serve(data_dir=tmp_path)
        assert "Intranet" in content(wide, url)
        wide.stop()
    assert len(site.requests) == 1
    assert serve(data_dir=tmp_path, allow_private_networks=None).ask("/extract", urls=url)["results"] == []
