import base64
import gzip
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from email.utils import formatdate

import httpx2
import psutil
import pytest
import zstandard

from tests.support.loopback import CLOSED_ORIGIN
from tests.support.server import COMMAND, wait_for
from tests.support.site import Reply, Site, article, drip, prose, redirect

# 200 MB of one letter.
BROTLI_BOMB = base64.b64decode(
    "z///fwAkwuKxQHLv//n//w+ABEAcFoDu/T////8BkACIwwLQvf/n//8/ABIAcVgAuvf//P//B0ACIA4LQPf+n////wBIAMRhAeje"
    "//P//x8ACYA4LADd+3/+//8DIAEQhwWge//P//9/ACQA4rAAdO//+f//D4AEQBwWgO79P////wGQAIjDAtC9/8//4HUAEgBxWAC6ues="
)


def failure(server, url, **fields):
    response = server.ask("/extract", urls=url, **fields)
    assert response["results"] == []
    return response["failed_results"][0]["error"]


def title(server, url, **fields):
    response = server.ask("/extract", urls=url, **fields)
    assert response["failed_results"] == []
    return response["results"][0]["title"]


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (redirect("/page"), "loop"),
        (Reply('<meta http-equiv="refresh" content="0; url=/other">'), "loop"),
        (redirect("http://[bad/"), "not a valid web address"),
        (redirect("file:///etc/hosts"), "not a valid web address"),
        (Reply(status=302), "302"),
        (Reply("No", 403), "403 Forbidden"),
        (Reply("Odd", 599), "599"),
        (Reply(status=304), "304"),
        (Reply(""), "empty|no "),
        (Reply(b"not gzip at all", headers={"Content-Encoding": "gzip"}), "damaged"),
        (Reply("<p>Half", headers={"Content-Length": 999, "Connection": "close"}), "broke off"),
    ],
)
def test_each_failure_has_its_reason(server, site, reply, reason):
    site.add("/other", '<meta http-equiv="refresh" content="0; url=/page">')
    error = failure(server, site.add("/page", reply))
    assert any(words in error for words in reason.split("|")), error


@pytest.mark.parametrize(
    "headers",
    [
        {"X-Folded": "one\r\n two"},
        {"X Spaced": "a", "X-Trailing ": "b"},
        {"X-Control": "a\x01b\r\nno colon here"},
        {f"X-{n}": "many" for n in range(150)},
    ],
    ids=["folded", "spaces", "junk", "many"],
)
def test_headers_that_browsers_forgive_are_forgiven(server, site, headers):
    assert title(server, site.add("/", article("Sloppy"), headers=headers)) == "Sloppy"


def test_a_site_that_closes_a_kept_connection_is_asked_once_more(server, site):
    def hang_up(request):
        raise ConnectionAbortedError

    title(server, site.add("/first", article("First")))
    url = site.add("/second", lambda request: article("Second") if site.requests[2:] else hang_up(request))
    assert title(server, url) == "Second"
    assert "closed the connection" in failure(server, site.add("/TLS-X509", hang_up))
    assert len(site.hits("/TLS-X509")) == 2


def test_a_location_may_be_relative_and_not_ascii(server, site):
    site.add("/caf%C3%A9%20noir?q=%C3%BC", article("Moved"))
    location = "../café noir?q=ü".encode().decode("latin-1")  # raw UTF-8 on the wire
    assert title(server, site.add("/old/page", redirect(location))) == "Moved"


def test_a_refused_connection_says_so(server):
    failed = server.ask("/extract", urls=[f"{CLOSED_ORIGIN}/{n}" for n in range(20)])["failed_results"]
    assert ["connection refused" in each["error"] for each in failed] == [True] * 20


def test_a_port_past_65535_is_not_wrapped(server, site):
    good = site.add("/", article("Good"))
    response = server.ask("/extract", urls=[good, f"http://127.0.0.1:{site.port + 65536}/wrapped"])
    assert "port" in response["failed_results"][0]["error"]
    assert site.hits("/wrapped") == []


def test_a_meta_refresh_is_followed_like_a_redirect(server, site):
    new = site.add("/new", article("New"))
    old = site.add("/old", '<meta http-equiv="refresh" content="0; url=/new">')
    (result,) = server.ask("/extract", urls=old)["results"]
    assert (result["url"], result["final_url"], result["title"]) == (old, new, "New")


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("form", [lambda: "1", lambda: formatdate(time.time() + 2, usegmt=True)])
def test_a_busy_site_is_asked_again_when_it_says(server, site, status, form):
    url = site.add_in_turn("/", Reply(status=status, headers={"Retry-After": form()}), article("At last"))
    assert title(server, url) == "At last"
    first, second = site.requests
    assert second.at - first.at >= 0.5


def test_a_wait_past_the_timeout_fails_at_once_and_spares_the_rest_of_the_site(server, site):
    assert "120 s" in failure(server, site.add("/busy", Reply(status=429, headers={"Retry-After": 120})))
    assert len(site.requests) == 1
    assert title(server, site.add("/other", article("Other"))) == "Other"


def test_cookies_last_for_one_chain_of_redirects(server, site):
    site.add("/inside", article("Inside"))
    title(server, site.add("/door", redirect("/inside", **{"Set-Cookie": "who=me"})))
    title(server, site.add("/later", article("Later")))
    assert [request.headers.get("cookie") for request in site.requests] == [None, "who=me", None]


def test_a_password_goes_to_its_own_site_alone(server, site):
    with Site() as other:
        site.add("/", redirect(other.add("/", article("Elsewhere"))))
        assert title(server, site.url().replace("//", "//u:p@")) == "Elsewhere"
    assert site.requests[0].headers["authorization"] == "Basic dTpw"
    assert "authorization" not in other.requests[0].headers


def test_a_low_limit_on_open_files_fails_no_page(serve):
    server = serve(command=["sh", "-c", 'ulimit -Sn 64 && exec "$@"', "sh", *COMMAND])
    with ExitStack() as stack:
        urls = [stack.enter_context(Site()).add("/", article("Page"), delay=0.2) for _ in range(20)]
        assert server.ask("/extract", urls=urls)["failed_results"] == []


def test_a_password_is_not_copied_into_the_page(server, site):
    page = article("Inside", prose(1) + '<a href="/next">Next</a> <img src="/a.png" alt="A picture">')
    url = site.add("/", page).replace("//", "//u:secret@")
    (result,) = server.ask("/extract", urls=url, include_images=True, include_favicon=True)["results"]
    assert site.url("/next") in result["raw_content"]
    assert "secret" not in str(result | {"url": ""})


def test_every_request_names_the_configured_agent(serve, site):
    serve(user_agent="Acme/1.0").ask("/crawl", url=site.add("/", article("Home")))
    assert site.hits("/robots.txt")
    assert {request.headers["user-agent"] for request in site.requests} == {"Acme/1.0"}


def test_time_limits_cover_the_whole_fetch(serve, site):
    server = serve(fetch_timeout=1.5)
    assert "FETCH_TIMEOUT" in failure(server, site.add("/drip", drip()))
    assert "timeout" in failure(server, site.url("/drip"), timeout=0.5)


def test_one_callers_slow_pages_leave_room_for_another_on_the_same_host(server, site):
    slow = [site.add(f"/drip/{n}", drip()) for n in range(10)]
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(server.post, "/extract", urls=slow, timeout=4)
        wait_for(lambda: site.active >= 7)
        assert title(server, site.add("/quick", article("Quick"))) == "Quick"
        assert not waiting.done()
    assert site.most_active <= 8


def test_a_caller_whose_pages_are_quick_gets_all_of_a_hosts_places(serve, site):
    urls = [site.add(f"/{n}", article(f"Page {n}"), delay=0.3) for n in range(12)]
    assert len(serve(fetch_per_host=3).ask("/extract", urls=urls)["results"]) == 12
    assert site.most_active == 3


def test_a_caller_with_more_time_outlasts_the_one_whose_fetch_it_joined(server, site):
    url = site.add("/", Reply(article("Slow"), delay=1.5))
    with ThreadPoolExecutor() as threads:
        hasty = threads.submit(failure, server, url, timeout=1)
        wait_for(lambda: site.requests)
        assert title(server, url, timeout=20) == "Slow"
    assert "timeout" in hasty.result()


def test_a_client_that_hangs_up_stops_its_fetches(server, site):
    urls = [site.add(f"/drip/{n}", drip()) for n in range(12)]
    with pytest.raises(httpx2.TimeoutException):
        server.http.post("/extract", json={"urls": urls, "timeout": 60}, timeout=1)
    wait_for(lambda: site.requests and not site.active, 3)
    assert len(site.requests) < len(urls)


def test_compression_bombs_stop_at_the_cap(serve, site):
    server = serve(fetch_max_bytes=1_000_000)
    letters = b"a" * 200_000_000
    once = gzip.compress(letters, 1)
    bombs = {"gzip": once, "gzip, gzip": gzip.compress(once), "zstd": zstandard.compress(letters)}
    bombs["br"] = BROTLI_BOMB
    title(server, site.add("/warm", article("Warm")))
    memory = psutil.Process(server.process.pid).memory_info
    before = memory().rss
    for number, (coding, body) in enumerate(bombs.items()):
        url = site.add(f"/{number}", body, content_type="text/plain", headers={"Content-Encoding": coding})
        response = server.ask("/extract", urls=url)
        assert response["failed_results"] if "," in coding else "truncated" in response["warnings"][0]
        assert all(len(result["raw_content"]) <= 1_000_000 for result in response["results"])
    assert memory().rss - before < 60_000_000


def test_a_page_just_over_the_cap_gives_its_first_part(serve, site):
    page = article("Long", *(prose(n) for n in range(40)), "The very end.")
    response = serve(fetch_max_bytes=len(page) - 500).ask("/extract", urls=site.add("/", page))
    assert prose(0) in response["results"][0]["raw_content"]
    assert "The very end" not in response["results"][0]["raw_content"]
    assert "truncated" in response["warnings"][0]
