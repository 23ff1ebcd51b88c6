"""Paging, slow and repeated pages, the cache, and engines that fail."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.reading.samples import column, pdf
from tests.support.searxng import Searxng, hit
from tests.support.site import Reply, article, drip, prose, redirect


@pytest.fixture
def search(server, site):
    return lambda query="otters", **fields: server.ask("/search", query=f"{query} {site.port}", **fields)


def pages(site, names, **more):
    return [hit(site.add(f"/{name}", article(f"Page {name}", prose(name, 9))), **more) for name in names]


def paged(*lists):
    return lambda params: lists[number] if (number := int(params["pageno"]) - 1) < len(lists) else []


def paths(response):
    return [result["url"].rpartition("/")[2] for result in response["results"]]


def test_a_first_page_with_enough_hits_is_the_only_call(search, searxng, site):
    searxng.hits = pages(site, range(8))
    assert len(paths(search(max_results=5, search_depth="advanced"))) == 5
    assert len(searxng.searches) == 1


def test_too_many_results_are_clamped_to_twenty(search, searxng, site):
    searxng.hits = pages(site, range(30))
    assert len(paths(search(max_results=25))) == 20


def test_paging_stops_when_a_page_repeats(search, searxng, site):
    same = pages(site, range(4))
    searxng.hits = lambda params: same
    assert len(paths(search())) == 4
    assert len(searxng.searches) == 2


def test_a_failing_second_page_keeps_the_first(serve, site):
    with Searxng() as searxng:
        searxng.hits = paged(pages(site, range(8)), Reply(status=429))
        response = serve(searxng_url=searxng.origin).ask("/search", query="otters")
    assert len(response["results"]) == 8
    assert "more results" in response["warnings"][0]


def test_paging_goes_on_past_excluded_hits(search, searxng, site):
    searxng.hits = paged(pages(site, [f"no/{n}" for n in range(9)]), pages(site, "abc"))
    assert sorted(paths(search(max_results=3, exclude_domains="127.0.0.1/no"))) == ["a", "b", "c"]
    assert not any(request.path.startswith("/no/") for request in site.requests)


def test_paging_goes_on_past_pages_that_turn_out_not_to_match(search, searxng, site):
    match = hit(site.add("/match", article("Match", "They use stones as tools.")))
    searxng.hits = paged(pages(site, range(4)), [match])
    assert paths(search('"stones as tools"', max_results=1, exact_match=True)) == ["match"]


def test_a_hit_dropped_for_want_of_its_page_is_not_passed_over_in_silence(search, searxng, site):
    searxng.hits = paged(*([hit(site.add(f"/{n}/{m}", drip())) for m in range(8)] for n in range(3)))
    response = search('"stones as tools"', max_results=1, exact_match=True, fetch_timeout=1)
    assert response["results"] == []
    assert "fetch_timeout" in response["warnings"][0]
    assert not any(request.path.startswith(("/1/", "/2/")) for request in site.requests)  # one wait in all


def test_a_pdf_among_the_hits_gives_its_text(search, searxng, site):
    body = pdf([column(["Otters hold hands."])])
    searxng.hits = [hit(site.add("/paper", body, content_type="application/octet-stream"))]
    (result,) = search(include_raw_content=True, fetch_timeout=20)["results"]
    assert result["raw_content"] == result["content"] == "Otters hold hands."


@pytest.mark.parametrize(
    ("query", "filler", "answer"),
    [
        ("富士山の標高", "村の市場は古い橋の近くにあります。", "富士山の標高は3776メートルです。"),
        ("富士山 標高", "村の市場は古い橋の近くにあります。", "富士山の標高は3776メートルです。"),
        ("珠峰有多高", "村里的市场在一座老桥的旁边。", "珠峰的高度是8849米。"),
        ("ความสูงดอยอินทนนท์", "ตลาดของหมู่บ้านอยู่ใกล้สะพานเก่า ", "ดอยอินทนนท์มีความสูง 2565 เมตร"),
        ("３７７６", "村の市場は古い橋の近くにあります。", "富士山の標高は3776メートルです。"),
    ],
    ids=["japanese", "japanese words", "chinese", "thai", "full-width"],
)
def test_the_answering_passage_is_chosen_in_scripts_without_spaces(
    search, searxng, site, query, filler, answer
):
    paragraphs = [f"{filler * 20}{n}" for n in range(12)]
    searxng.hits = [hit(site.add("/", article("Notes", *paragraphs[:8], answer, *paragraphs[8:])))]
    (result,) = search(query, chunks_per_source=1, fetch_timeout=20)["results"]
    assert answer in result["content"]
    assert len(result["content"]) < 1000


def test_passages_leave_link_targets_out_unless_the_whole_page_comes_too(search, searxng, site):
    searxng.hits = [hit(site.add("/", article("Otters", 'Otters eat <a href="/urchin">urchins</a> daily.')))]
    assert "Otters eat urchins daily." in search(fetch_timeout=20)["results"][0]["content"]
    (result,) = search(include_raw_content=True, fetch_timeout=20)["results"]
    assert site.url("/urchin") in result["content"]
    assert result["content"] in result["raw_content"]


def test_a_long_domain_list_makes_few_short_queries(search, searxng, site):
    searxng.hits = [hit(f"http://localhost:{site.port}/other"), *pages(site, "a")]
    assert paths(search(include_domains=[*(f"site{n}.test" for n in range(149)), "127.0.0.1"])) == ["a"]
    assert len(searxng.searches) <= 10
    assert max(len(params["q"]) for params in searxng.searches) < 200


def test_a_page_appears_once_however_it_is_reached_or_copied(search, searxng, site):
    text = prose("story", 30)
    url = site.add("/story", article("Story", text))
    copy = site.add("/mirror", article("Story", text, "Reprinted with thanks."))
    searxng.hits = [hit(u) for u in (url, f"{url}/?utm_source=x", site.add("/short", redirect(url)), copy)]
    searxng.hits += pages(site, ["other"])
    assert sorted(paths(search(fetch_timeout=20))) == ["other", "story"]


def test_a_slow_or_unreadable_page_competes_on_its_snippet(search, searxng, site):
    slow = hit(site.add("/slow", drip()), "Mount Fuji", "Mount Fuji is 3776 metres high.")
    gone = hit(site.url("/gone"), "Fuji", "The height of Fuji.")
    searxng.hits = [*pages(site, range(4)), slow, gone]
    response = search("how high is mount fuji", max_results=3, search_depth="advanced")
    assert paths(response)[:2] == ["slow", "gone"]
    assert response["results"][0]["content"] == "Mount Fuji is 3776 metres high."
    assert ["too slow" in response["warnings"][0], "404" in response["warnings"][1]] == [True, True]


def test_the_engines_top_hit_is_waited_for_when_enough_others_are_in(search, searxng, site):
    top = hit(site.add("/top", article("Otters", "Otters hold hands."), delay=0.5), content="Snippet.")
    searxng.hits = [top, *pages(site, range(6))]
    assert "hold hands" in search(max_results=2, search_depth="advanced")["results"][0]["content"]


def test_ultra_fast_fetches_nothing(search, searxng, site):
    searxng.hits = pages(site, "ab", content="A snippet.")
    assert "warnings" not in search(search_depth="ultra-fast")
    assert site.requests == []


def test_fifty_identical_searches_make_one_call_and_a_repeat_makes_none(search, searxng, site):
    searxng.hits, searxng.delay = pages(site, "abc"), 0.3
    with ThreadPoolExecutor(50) as threads:
        responses = list(threads.map(lambda _: search(max_results=3), range(50)))
    responses.append(search(max_results=3))
    assert {len(response["results"]) for response in responses} == {3}
    assert len({response["request_id"] for response in responses}) == 51
    search(max_results=2, include_raw_content=True)
    assert len(searxng.searches) == 1
    search(max_results=3, language="de")
    search(max_results=3, time_range="week")
    assert len(searxng.searches) == 3


def test_a_response_that_shows_a_private_page_is_not_served_to_another_key(serve, searxng, site):
    private = {"Cache-Control": "private"}
    versions = (Reply(article("Otters", text), headers=private) for text in ("First.", "Second."))
    searxng.hits = [hit(site.add_in_turn("/", *versions))]
    server = serve(api_keys="one,two", searxng_url=searxng.origin)
    first, again, other = (
        server.ask("/search", key=key, query="otters", fetch_timeout=20)["results"][0]["content"]
        for key in ("one", "one", "two")
    )
    assert ("First." in first, again == first, "Second." in other) == (True, True, True)


def test_when_every_source_is_down_stale_hits_come_marked_before_any_502(serve, site):
    with Searxng() as searxng:
        searxng.hits = pages(site, "a")
        server = serve(searxng_url=searxng.origin.replace("//", "//u:secret@"))
        server.ask("/search", query="otters", max_results=1)
    response = server.ask("/search", query="otters", max_results=1, max_age_hours=0, cache_fallback=True)
    assert paths(response) == ["a"]
    assert "stale" in response["warnings"][0]
    failed = server.post("/search", query="never asked before")
    assert failed.status_code == 502
    assert "secret" not in failed.text + str(response) + server.log
