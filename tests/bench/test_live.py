import json

import pytest

from bench.compare.data import DataError
from bench.live import read_questions
from tests.support.searxng import Searxng, hit
from tests.support.site import Reply, article


@pytest.fixture
def questions(tmp_path):
    def write(*lines):
        (file := tmp_path / "questions.jsonl").write_text("\n".join(map(json.dumps, lines)))
        return file

    return write


def test_two_servers_are_scored_on_what_each_finds(
    bench, questions, server, searxng, serve, site, monkeypatch
):
    fact = "The lighthouse was painted red in 1921."
    searxng.hits = [hit(site.add("/official/light", article("Light", fact)), content=fact)]
    file = questions(
        {"query": "When was the lighthouse painted?", "answers": [1921], "sources": ["127.0.0.1/official"]},
        {"query": "Who built the lighthouse?", "answers": "Stevenson"},
    )
    monkeypatch.setenv("WORSE_API_KEY", "secret")
    with Searxng() as other:
        other.hits = [hit(site.add("/gossip", article("Gossip")))]
        worse = serve(searxng_url=other.origin, api_keys="secret")
        servers = ("--server", f"better={server.url}", "--server", f"worse={worse.url}/")
        ended = bench("live", file, *servers, "--pause", "0")
    assert ended.returncode == 0, ended.stderr
    assert ended.figures["Fact found"] == {"better": 50, "worse": 0}
    assert ended.figures["Official source found"] == {"better": 100, "worse": 0}
    assert ended.figures["Searches that failed"] == {"better": 0, "worse": 0}
    assert all(seconds > 0 for seconds in ended.figures["Latency, median"].values())
    assert len(ended.report["outcomes"]["worse"]) == 2
    assert "secret" not in ended.stdout + ended.stderr + json.dumps(ended.report)


def test_a_failure_is_a_miss_and_five_in_a_row_end_the_run(bench, questions, site):
    found = json.dumps({"results": [{"url": "https://example.com/", "content": "Yes."}]})
    site.add_in_turn("/search", found, Reply("Out of credits", 432))
    file = questions(*({"query": str(number), "answers": ["yes"]} for number in range(20)))
    ended = bench("live", file, "--server", f"a={site.origin}", "--pause", "0")
    assert ended.returncode == 1 and "Out of credits" in ended.stdout
    assert len(site.requests) == ended.report["options"]["questions"] == 6
    assert round(ended.figures["Fact found"]["a"]) == 17


def test_simpleqa_is_read_as_a_spreadsheet_saves_it(tmp_path):
    metadata = "{'topic': 'Art', 'urls': ['https://www.example.com/a,b', 'http://museum.example.org']}"
    (file := tmp_path / "simple_qa.CSV").write_bytes(
        f'metadata,problem,answer\r\n"{metadata}","Who said ""hi"",\nand when?",Zoë\r\n,,\r\n'.encode(
            "utf-8-sig"
        )
    )
    [question] = read_questions(file)
    assert (question.query, question.answers) == ('Who said "hi",\nand when?', ["Zoë"])
    assert [domain.host for domain in question.sources] == ["example.com", "museum.example.org"]


def test_a_wrong_question_file_is_refused_with_the_reason(tmp_path, questions):
    (file := tmp_path / "other.csv").write_text("question,truth\na,b\n")
    with pytest.raises(DataError, match="`problem` and `answer`"):
        read_questions(file)
    with pytest.raises(DataError, match="line 2: no `query`"):
        read_questions(questions({"query": "a"}, {"question": "b"}))
    with pytest.raises(DataError, match="no questions"):
        read_questions(questions())
