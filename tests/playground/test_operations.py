"""Each operation, from its form to its outcome."""

import json
import re
import threading

import pytest

from tests.llm.server import ModelServer, Say
from tests.support.searxng import hit
from tests.support.server import wait_for
from tests.support.site import Reply, article, prose

pytestmark = pytest.mark.slow

OPERATIONS = ["search", "extract", "crawl", "map", "research"]
HUNG_UP = re.compile(r"status\W+499")
FACT = "Truffle hunters in Romagna train their dogs on buried cheese before the season opens."


def links(*paths):
    return article("Index", prose(paths), *(f'<a href="{path}">{path}</a>' for path in paths))


def test_every_field_of_the_api_has_a_control_and_the_rare_ones_are_folded(visitor, server):
    schemas = server.http.get("/openapi.json").json()["components"]["schemas"]
    for operation in OPERATIONS:
        visitor.open(server, operation)
        controls = visitor.page.locator("form.request [aria-label]")
        labels = controls.evaluate_all("nodes => nodes.map(node => node.ariaLabel)")
        fields = schemas[f"{operation.title()}Request"]["properties"].keys() - {"stream"}
        assert sorted(label.lower().replace(" ", "_") for label in labels) == sorted(fields)
        assert 3 <= controls.filter(visible=True).count() <= 6


def test_a_search_shows_scores_marked_passages_timing_and_health(visitor, server, searxng, site):
    searxng.hits = [hit(site.add("/dogs", article("Dogs", FACT, prose(1))), "Dogs")]
    visitor.open(server)
    visitor.choose("Include answer", "basic")
    assert visitor.run("how do truffle hunters train a dog") == "1 result"
    assert {"Truffle", "hunters", "train", "dogs"} == set(visitor.texts(".passage p mark"))
    assert "buried cheese" in visitor.text(".answer")
    assert visitor.page.get_by_role("link", name="Dogs").get_attribute("href") == site.url("/dogs")
    assert re.search("Asking engines.*Fetching.*Reading.*Ranking", visitor.text("#timing"), re.DOTALL)
    visitor.page.locator("#health .good", has_text="stand-in").wait_for()

    score = visitor.text(".score")
    visitor.choose("View", "JSON")
    assert float(score) == pytest.approx(json.loads(visitor.text(".json"))["results"][0]["score"], abs=0.006)


@pytest.mark.parametrize(
    ("query", "text", "marked"),
    [
        ("c++ (a|b)* [x", "In C++ the x is not in a box.", ["C", "x"]),
        ("トリュフを探す犬", "この犬はトリュフが好きです。", ["犬", "トリュフ"]),
        ("ÉCOLE art", "Une école, a start and some art.", ["école", "art"]),
    ],
)
def test_query_words_are_marked_in_any_script(visitor, server, searxng, site, query, text, marked):
    searxng.hits = [hit(site.url("/unread"), "A page", text)]
    visitor.open(server)
    visitor.choose("Search depth", "ultra-fast")
    visitor.run(query)
    assert visitor.texts(".passage mark") == marked


def test_an_extract_is_rendered_beside_its_raw_text_with_its_failures(visitor, server, site):
    text = "# Title\n\nSome **bold** and `code`.\n\n3. three\n   - inner\n\n| a | b |\n|---|---|\n| 1 | 2 |"
    url = site.add("/notes.md", text, content_type="text/markdown")
    visitor.open(server, "extract")
    assert visitor.run(f"{url}, {site.url('/gone')}") == "1 page"
    assert visitor.text(".raw").strip() == text
    assert visitor.texts(".prose :is(h3, strong, code, ol[start='3'] ul li, td)") == [
        *("Title", "bold", "code", "inner", "1", "2")
    ]
    left, right = (visitor.page.locator(pane).bounding_box() for pane in (".prose", ".raw"))
    assert left["x"] + left["width"] <= right["x"]
    assert re.search("1 page failed.*/gone.*404", visitor.text(".notice.bad"), re.DOTALL)


def test_a_very_long_page_has_a_short_preview_and_its_whole_raw_text(visitor, server, site):
    text = "\n\n".join(prose(number, 40) for number in range(80)) + "\n\nThe very end."
    visitor.open(server, "extract")
    visitor.run(site.add("/long.md", text, content_type="text/markdown"))
    assert visitor.texts(".prose > p")[-1].startswith("The preview ends here")
    assert visitor.texts(".raw")[0].strip().endswith("The very end.")


def test_a_crawl_lists_pages_that_open_one_by_one(visitor, server, site):
    site.add("/second", article("Second", FACT))
    visitor.open(server, "crawl")
    assert visitor.run(site.add("/", links("/second"))) == "2 pages"
    visitor.unfold("Second")
    assert FACT in visitor.text(".page:nth-child(2) .prose")


def test_a_map_is_a_tree_that_holds_every_address(visitor, server, site):
    paths = ["/docs/", "/docs/a", "/docs/a?page=2", "/docs/caf%C3%A9", "/blog/2026/post"]
    for path in paths:
        site.add(path, article(path))
    visitor.open(server, "map")
    assert visitor.run(site.add("/", links(*paths))) == "6 pages"
    addresses = visitor.page.locator(".tree a").evaluate_all("links => links.map(link => link.href)")
    assert sorted(addresses) == sorted(map(site.url, ["/", *paths]))
    assert sorted(visitor.texts(".tree li li li a")) == ["?page=2", "a", "café"]
    assert "blog/2026/post" in visitor.texts(".tree a")


def test_research_shows_its_steps_while_it_runs_and_then_its_report(visitor, serve, searxng, site):
    searxng.hits = [hit(site.add("/dogs", article("Dogs", FACT, prose(1))), "Dogs")]
    may_write = threading.Event()
    report = Say("They train on **cheese** [1].", after=may_write)
    with ModelServer() as model:
        model.reply = lambda asked: report if FACT in asked.data else Say('{"queries": ["truffle dogs"]}')
        visitor.open(serve(searxng_url=searxng.origin, answer_base_url=model.url), "research")
        visitor.choose("Model", "mini")
        visitor.start("how do truffle hunters train their dogs")
        visitor.page.locator(".step.done", has_text="Read 1 source").wait_for()
        assert not visitor.page.locator(".report").count()
        may_write.set()
        assert visitor.outcome() == "A report from 1 source"
    assert visitor.texts(".report strong") == ["cheese"]
    assert visitor.texts(".report a") == [site.url("/dogs")]
    assert "Writing" in visitor.text("#timing")


def test_errors_and_warnings_are_shown_in_the_servers_words(visitor, server, searxng, site):
    visitor.open(server)
    visitor.unfold()
    visitor.set("Country", "Atlantis")
    assert visitor.run("a search that goes wrong") == "Failed"
    assert visitor.page.get_by_role("alert").inner_text().startswith("400 country: must be")
    assert 0 < visitor.page.get_by_role("alert").bounding_box()["y"] < visitor.page.viewport_size["height"]

    visitor.set("Country", "")
    visitor.choose("Include raw content", "markdown")
    searxng.hits = [hit(site.url("/gone"), "Gone", "a search that goes wrong")]
    assert visitor.run("a search that goes wrong") == "1 result"
    assert "snippet stands in" in visitor.text(".notice.wary")


def test_a_failed_research_job_is_an_error(visitor, server, searxng):
    searxng.hits = lambda params: Reply("No", 400)
    visitor.open(server, "research")
    assert visitor.run("research that no engine answers") == "Failed"
    assert "searxng" in visitor.page.get_by_role("alert").inner_text()


def test_a_wrong_value_in_a_folded_field_is_brought_into_view(visitor, server):
    visitor.open(server, "research")
    visitor.unfold()
    visitor.set("Output schema", "{not json")
    visitor.unfold()
    visitor.start("anything")
    assert visitor.page.locator("[name=output_schema]:focus:invalid").is_visible()


@pytest.mark.parametrize("how", ["button", "escape"])
def test_cancelling_stops_the_servers_work(visitor, server, site, how):
    visitor.open(server, "crawl")
    hung_up = len(HUNG_UP.findall(server.log))
    visitor.start(site.add("/", article("Slow"), delay=60))
    wait_for(lambda: site.hits("/"))
    if how == "button":
        visitor.page.get_by_role("button", name="Cancel").click()
    else:
        visitor.page.keyboard.press("Escape")
    assert visitor.outcome() == "Cancelled"
    wait_for(lambda: len(HUNG_UP.findall(server.log)) > hung_up)


def test_a_newer_request_replaces_one_under_way(visitor, server, site):
    visitor.open(server, "extract")
    visitor.start(site.add("/slow", article("Slow"), delay=60))
    wait_for(lambda: site.hits("/slow"))
    assert visitor.run(site.add("/quick", article("Quick"))) == "1 page"
    assert visitor.texts(".page > summary h3") == ["Quick"]
