"""The frontier on random sites, against a plain breadth-first search."""

from hypothesis import given, settings
from hypothesis import strategies as st

from lagotto.operations.crawl.frontier import CandidateLink, Frontier, LinkOrigin
from lagotto.operations.crawl.scope import Scope, UrlFilters
from lagotto.operations.crawl.types import CrawlSpec

NAMES = [f"https://example.com/{folder}/{number}" for folder in ("docs", "blog") for number in range(6)]
START = "https://example.com/docs/"
SITES = st.fixed_dictionaries(
    {name: st.lists(st.sampled_from(NAMES), max_size=3) for name in [START, *NAMES]}
)


def visit_all(graph, max_depth, scores, capacity=100):
    scope = Scope(START, UrlFilters(CrawlSpec(url=START), ()))
    frontier, found = Frontier(capacity), []

    def follow(url, depth):
        targets = (target for target in map(scope.target, graph[url]) if frontier.is_new(target, depth))
        frontier.offer(
            [CandidateLink(target, LinkOrigin.CONTENT, scores[target.url]) for target in targets], depth, 99
        )
        assert len(frontier.queue) <= capacity

    follow(START, 1)
    while frontier.queue:
        visit = frontier.pop()
        found += [] if visit.again else [visit.link.target.url]
        if visit.depth < max_depth:
            follow(visit.link.target.url, visit.depth + 1)
    return found


SCORES = st.fixed_dictionaries({name: st.integers(0, 3) for name in NAMES})


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(SITES, st.integers(1, 5), SCORES)
def test_best_first_reaches_once_exactly_what_breadth_first_does(graph, max_depth, scores):
    reachable = {START}
    for _ in range(max_depth):
        reachable |= {link for url in reachable for link in graph[url]}
    assert sorted(visit_all(graph, max_depth, scores)) == sorted(reachable - {START})


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(SITES, SCORES)
def test_a_full_frontier_forgets_links_and_still_repeats_no_page(graph, scores):
    found = visit_all(graph, 5, scores, capacity=2)
    assert len(found) == len(set(found))
