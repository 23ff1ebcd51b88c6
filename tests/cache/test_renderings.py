"""What a browser made of a page is kept by rules of its own, and only when it is whole."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.server import wait_for
from tests.support.site import Reply, Site, article, prose

pytestmark = pytest.mark.slow

OLD, NEW, MENU = prose("old", 8), prose("new", 8), prose("menu", 8)
SHOW_DATA = "show(await (await fetch('/data')).text())"


def shell(script, html=""):
    show = "const show = text => document.getElementById('root').innerHTML = `<p>${text}</p>`;"
    return f'<title>App</title>{html}<div id="root"></div><script type="module">{show}{script}</script>'


@pytest.fixture
def extract(rendering_server):
    def ask(url, key="one", timeout=60, **fields):
        return rendering_server.ask("/extract", key=key, urls=url, timeout=timeout, **fields)

    return ask


def text(response):
    return response["results"][0]["raw_content"] if response["results"] else response["failed_results"][0]


def test_one_rendering_serves_every_format(extract, site):
    site.add("/data", OLD)
    url = site.add("/", shell(SHOW_DATA))
    assert OLD in text(extract(url))
    assert OLD in text(extract(url, format="text", extract_depth="advanced"))
    assert OLD in text(extract(url, include_images=True, max_age_hours=-1))
    assert len(site.hits("/data")) == 1


@pytest.mark.parametrize(
    ("shell_rule", "data_rule", "fields"),
    [("max-age=600", "", {"max_age_hours": 0}), ("no-cache", "", {}), ("max-age=600", "no-cache", {})],
    ids=["forced", "outdated shell", "outdated data"],
)
def test_an_unchanged_shell_does_not_renew_its_rendering(extract, site, shell_rule, data_rule, fields):
    site.add_in_turn("/data", Reply(OLD, headers={"Cache-Control": data_rule}), NEW)
    page = Reply(shell(SHOW_DATA), headers={"ETag": '"1"', "Cache-Control": shell_rule})
    url = site.add("/", lambda request: Reply(status=304) if "if-none-match" in request.headers else page)
    assert OLD in text(extract(url))
    assert NEW in text(extract(url, **fields))


def test_a_rendering_ends_with_its_shell(extract, site):
    url = site.add("/", shell(f"show('{OLD}')"))
    assert OLD in text(extract(url))
    site.add("/", Reply(status=410))
    assert extract(url, max_age_hours=0)["results"] == []
    site.add("/", shell(f"show('{NEW}')"))
    assert NEW in text(extract(url))


def test_the_routes_of_an_app_are_kept_apart(extract, site):
    url = site.add("/", shell(f"show(location.hash == '#/old' ? '{OLD}' : '{NEW}')"))
    for fields in ({}, {"max_age_hours": -1}):
        old, new = extract([f"{url}#/old", f"{url}#/new"], **fields)["results"]
        assert OLD in old["raw_content"]
        assert NEW in new["raw_content"]


@pytest.fixture
def held_back(extract, site):
    """An app whose data comes only once the event is set. The browser is running."""
    extract(site.add("/warm", shell(f"show('{OLD}')")))
    released = threading.Event()
    site.add("/data", lambda request: released.wait(30) and NEW)
    yield released
    released.set()


def test_a_rendering_that_a_deadline_cut_short_is_told_and_not_kept(extract, site, held_back):
    url = site.add("/", shell(f"show('{MENU} Loading...'); {SHOW_DATA}"))
    hasty = extract(url, timeout=2.5)
    # A busy machine may not have drawn anything yet, and then the page fails.
    assert "scripts" in str(hasty.get("warnings") or hasty["failed_results"])
    held_back.set()
    patient = extract(url)
    assert (NEW in text(patient), patient.get("warnings")) == (True, None)


@pytest.mark.parametrize("placeholder", ["", f"{MENU} Loading..."], ids=["blank", "placeholder"])
def test_a_patient_caller_who_joins_a_hasty_ones_rendering_gets_the_whole_page(
    extract, site, held_back, placeholder
):
    url = site.add("/", shell(f"show('{placeholder}'); {SHOW_DATA}"))
    with ThreadPoolExecutor() as threads:
        hasty = threads.submit(extract, url, timeout=2)
        hasty.add_done_callback(lambda _: held_back.set())
        wait_for(lambda: site.hits("/"))
        patient = extract(url)
    assert (NEW in text(patient), patient.get("warnings")) == (True, None)


@pytest.mark.parametrize(
    ("script", "headers"),
    [
        ("location = '/data'", {"Cache-Control": "private, no-store"}),
        ("location = '/data'", {"Vary": "*"}),
        (SHOW_DATA, {"Cache-Control": "private"}),
    ],
    ids=["navigation", "vary", "data"],
)
def test_something_private_that_a_script_fetched_is_not_served_to_another_key(extract, site, script, headers):
    site.add_in_turn("/data", *(Reply(article("Mine", words), headers=headers) for words in (OLD, NEW)))
    url = site.add("/", shell(script))
    assert OLD in text(extract(url, key="one"))
    assert NEW in text(extract(url, key="two", max_age_hours=1))


def test_a_rendering_whose_data_failed_is_not_reused(extract, site):
    site.add_in_turn("/data", Reply(f"Something went wrong. {MENU}", 503), NEW)
    url = site.add("/", shell(SHOW_DATA))
    extract(url)
    assert NEW in text(extract(url))


def test_another_sites_tracker_does_not_keep_a_rendering_out_of_the_cache(extract, site):
    with Site("127.0.0.2") as tracker:
        beacon = tracker.add(
            "/", "", headers={"Cache-Control": "no-store", "Access-Control-Allow-Origin": "*"}
        )
        url = site.add("/", shell(f"await fetch('{beacon}'); show('{OLD}')"))
        assert OLD in text(extract(url))
        assert tracker.requests
    assert OLD in text(extract(url, max_age_hours=-1))


def test_a_page_that_broke_off_in_the_browser_is_told_and_not_kept(extract, site):
    half = Reply(article("Half", OLD), headers={"Content-Length": 99_999, "Connection": "close"})
    site.add_in_turn("/data", half, article("Whole", NEW))
    url = site.add("/", shell("location = '/data'"))
    assert "broke off" in extract(url)["warnings"][0]
    assert NEW in text(extract(url))


def test_a_failed_advanced_rendering_is_told_and_tried_again(extract, site):
    page = shell(f"show('{NEW}')", html=f"<h1>Thin</h1><p>{prose('thin', 3)}</p>")
    url = site.add_in_turn("/", page, Reply("Down", 500), page)
    thin = extract(url, extract_depth="advanced")
    assert prose("thin", 3) in text(thin)
    assert "500" in thin["warnings"][0]
    whole = extract(url, extract_depth="advanced")
    assert (NEW in text(whole), whole.get("warnings")) == (True, None)


def test_without_a_browser_a_thin_advanced_page_says_what_may_be_missing(server, site):
    url = site.add("/", shell("", html=f"<h1>Thin</h1><p>{prose('thin', 3)}</p>"))
    assert "RENDER=auto" in server.ask("/extract", urls=url, extract_depth="advanced")["warnings"][0]
    assert "warnings" not in server.ask("/extract", urls=url)


def test_the_browser_sends_no_client_hint_that_contradicts_the_user_agent(extract, site):
    with Site("127.0.0.2") as other:
        frame = other.add("/", "<script>fetch('/data').then(() => parent.postMessage('', '*'))</script>")
        site.add("/data", OLD)
        script = f"""
            const heard = new Promise(resolve => onmessage = resolve);
            document.body.append(Object.assign(document.createElement('iframe'), {{src: '{frame}'}}));
            await heard; {SHOW_DATA}"""
        assert OLD in text(extract(site.add("/", shell(script))))
    for request in site.requests + other.requests:
        assert "Lagotto" in request.headers["user-agent"]
        assert request.headers.get("sec-ch-ua", "") == ""
        assert request.headers.get("sec-ch-ua-platform", '""') == '""'
