"""The routes for Open WebUI, called as its 0.12 `external` search engine and web loader call them."""

import pytest
import requests

from tests.clients.world import FACT, QUESTION
from tests.support.site import redirect


@pytest.fixture
def post(world):
    def post(route, url=world.url, key="", **body):
        # With no key set, it still sends the header.
        return requests.post(
            f"{url}/openwebui/{route}", json=body, headers={"Authorization": f"Bearer {key}"}
        )

    return post


def test_search_gives_a_bare_list_of_links_and_passages(post, world):
    best, other = post("search", query=QUESTION, count=2).json()
    assert (best["link"], best["title"]) == (world.dogs, "Truffle dogs") and FACT in best["snippet"]
    assert other.keys() == {"link", "title", "snippet"}


@pytest.mark.parametrize("count", [None, "3", 100])
def test_search_takes_any_count_that_the_admin_page_allows(post, count):
    assert len(post("search", query=QUESTION, count=count).json()) == 3


def test_the_loader_names_each_page_by_the_url_asked_for(post, world, site):
    moved = site.add("/moved", redirect(world.dogs)) + "#breeds"
    [document] = post("load", urls=[world.site.url("/missing"), moved, "http://[bad/"]).json()
    assert document["metadata"] == {"source": moved, "title": "Truffle dogs"}
    assert FACT in document["page_content"]


def test_the_loader_takes_a_whole_batch(post, world):
    urls = [world.site.url(f"/page-{number}") for number in range(20)]
    assert [document["metadata"]["source"] for document in post("load", urls=urls).json()] == urls


def test_a_batch_of_which_nothing_loads_is_an_error(post, world):
    response = post("load", urls=[world.site.url("/missing")])
    assert response.status_code == 400 and "404" in response.json()["detail"]["error"]


def test_a_wrong_field_is_named_as_it_was_sent(post):
    assert post("search", query=QUESTION, count=-1).json()["detail"]["error"].startswith("count:")


def test_keys_and_the_address_rule_apply(post, strict, site):
    assert post("search", strict.url, query=QUESTION).status_code == 401
    assert post("load", strict.url, urls=[site.url()]).status_code == 401
    assert post("search", strict.url, "right", query=QUESTION).status_code == 502
    assert "ALLOWED_NETWORKS" in post("load", strict.url, "right", urls=[site.url()]).text
    assert site.requests == []
