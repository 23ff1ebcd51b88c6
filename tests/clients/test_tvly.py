"""`tvly`, Tavily's command line, unmodified."""

import json

import pytest

from tests.clients.world import FACT, QUESTION, succeeded


@pytest.fixture
def tvly(world):
    def tvly(*arguments, url=world.url, key="any"):
        return world.run("tvly", *arguments, tavily_api_base_url=url, tavily_api_key=key, columns=1000)

    return tvly


def test_search_prints_for_a_person(tvly, world):
    shown = succeeded(tvly("search", QUESTION, "--include-answer", "basic", "--include-images"))
    assert "Truffle dogs" in shown and "Lagotto Romagnolo" in shown and world.site.url("/dog.jpg") in shown


def test_search_prints_json_with_no_key(tvly, world):
    shown = succeeded(tvly("search", QUESTION, "--json", "--include-raw-content", "markdown", key=None))
    best = json.loads(shown)["results"][0]
    assert best["url"] == world.dogs and FACT in best["raw_content"]


def test_extract(tvly, world):
    assert FACT in succeeded(tvly("extract", world.dogs, "--query", QUESTION, "--chunks-per-source", "1"))


def test_crawl_writes_a_file_for_each_page(tvly, world, tmp_path):
    succeeded(tvly("crawl", world.site.url(), "--output-dir", tmp_path / "pages"))
    texts = [file.read_text() for file in (tmp_path / "pages").iterdir()]
    assert len(texts) == 4 and sum(FACT in text for text in texts) == 1


def test_map(tvly, world):
    shown = succeeded(tvly("map", world.site.url()))
    assert all(url in shown for url in world.pages)


def test_an_error_is_shown_with_its_reason(tvly, strict):
    ended = tvly("search", QUESTION, url=strict.url, key="wrong")
    assert ended.returncode == 4 and "API key" in ended.stderr
