import json
import shlex
import sys

import pytest

from bench.compare.data import Data, DataError, holds
from bench.compare.measures import fates
from bench.report import percentile
from tests.support.loopback import Reply


@pytest.fixture(autouse=True)
def _no_models(monkeypatch):
    monkeypatch.setenv("RERANK", "off")


@pytest.mark.slow
def test_every_measure_runs_on_a_server_that_it_starts(bench, data, docs):
    ended = bench("compare", "--data", data, "--docs", docs, "--scale", "0.01")
    assert ended.returncode == 0, ended.stderr
    figures = {label: values["lagotto"] for label, values in ended.figures.items()}
    assert figures["Extract, pages read"] == figures["Crawl, pages read"] == 100
    assert figures["Code blocks kept exactly"] == figures["Search, wanted page returned"] == 100
    assert figures["Answer in first result, English"] == 50
    for label in (
        "Launch to first page",
        "Crawl peak memory",
        "Extract throughput",
        "Search latency, median",
    ):
        assert figures[label] > 0
    assert "| Crawl, pages read (%) | 100 |" in ended.stdout and ended.report["hardware"]["cores"] >= 1


def test_a_server_at_a_url_is_measured_on_what_it_really_returns(bench, data, docs, site, monkeypatch):
    def extract(request):
        first, *others = json.loads(request.body)["urls"]
        results = [{"url": first, "raw_content": "Text"}, *({"url": u, "raw_content": ""} for u in others)]
        return Reply(json.dumps({"results": results}))

    site.add("/extract", extract)
    site.add("/search", json.dumps({"results": []}))
    monkeypatch.setenv("A_SHIRKER_API_KEY", "secret")
    ended = bench("compare", "--data", data, "--docs", docs, "--server", f"a-shirker={site.origin}")
    assert ended.figures["Extract, pages read"] == {"a-shirker": 25}  # one from each of three batches
    assert ended.figures["Code blocks kept exactly"] == {"a-shirker": 0}
    assert ended.returncode == 1
    crawl, search, ranking = ended.report["failures"]
    assert "404" in crawl and "does not ask this run's engine" in search and "ranking" in ranking
    assert site.hits("/extract")[0].headers["authorization"] == "Bearer secret"


def test_a_command_that_dies_is_reported_with_its_last_words(bench):
    command = shlex.join([sys.executable, "-c", "raise SystemExit('no such licence')"])
    ended = bench("compare", "start", "--server", f"broken={command}")
    assert ended.returncode == 1 and "no such licence" in ended.report["failures"][0]


def test_a_wrong_data_file_is_named_with_its_line(data):
    (data / "pages/b.jsonl").write_text('{"html": ""}\n\n{"text": ""}\n')
    with pytest.raises(DataError, match=r"b\.jsonl, line 3: no `html`"):
        Data(data, None).pages  # noqa: B018
    with pytest.raises(DataError, match="holds no questions/documents"):
        Data(data / "pages", None).queries  # noqa: B018


def test_pages_that_would_lead_off_loopback_are_left_out(data):
    page = {"html": '<META HTTP-EQUIV = Refresh content="0; url=https://example.com/">'}
    (data / "pages/b.jsonl").write_text(json.dumps(page))
    assert len(Data(data, None).pages) == 12


@pytest.mark.parametrize(
    ("text", "answer", "expected"),
    [
        ("It was **Ada  LOVELACE**.", "Ada Lovelace", True),
        ("in 1942", "42", False),
        ("標高は３７７６メートルです", "3776メートル", True),
        ("수도는 서울이다", "서울", True),
        ("anything", "?", False),
    ],
)
def test_an_answer_matches_as_whole_words(text, answer, expected):
    assert holds(text, [answer]) is expected


@pytest.mark.parametrize(
    ("markdown", "fate"),
    [
        ("- Step\n\n  ```python\n  if a:\n\n      b()\n  ```", (True, True)),
        ("```\nif a:\n    b()\n```", (False, True)),
        ("if a:\n\nb()", (False, True)),
        ("`if a: b()`", (False, False)),
    ],
)
def test_a_code_block_is_exact_only_with_its_fence_blank_lines_and_indentation(markdown, fate):
    assert fates(["if a:\n\n    b()\n"], markdown) == [fate]


def test_percentiles_are_by_nearest_rank():
    assert [percentile(range(1, 21), share) for share in (0.5, 0.95, 1)] == [10, 19, 20]
