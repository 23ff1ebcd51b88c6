"""What callers may send, and what they hear when it is wrong."""

import json
import re
import socket

import pytest

from tests.support.searxng import hit
from tests.support.site import article


def error(response, status=400):
    assert response.status_code == status, response.text
    return response.json()["detail"]["error"]


@pytest.mark.parametrize(
    "fields",
    [
        {"search_depth": "fast", "topic": "finance"},
        {"search_depth": "Ultra-Fast", "time_range": "w", "safe_search": True},
        {"time_range": "", "include_domains": None, "max_results": None, "start_date": "", "country": ""},
        {"country": "IT", "language": "French", "max_results": "3"},
        {"country": "United States", "include_domains": [], "exclude_domains": [""]},
        {"include_domains": "127.0.0.1", "include_answer": "False", "include_raw_content": "true"},
        {"days": 3, "time_range": "year", "start_date": "2001/1/5", "end_date": "2999-01-01T00:00:00Z"},
        {"apiKey": "k", "client_source": "x", "never_heard_of": {"a": [1]}, "maxAgeHours": 2},
        {"query": "otters " * 300},
        {"query": 2024},
    ],
)
def test_what_agents_really_send_is_accepted(server, searxng, site, fields):
    url = site.add("/", article("Otters"))
    searxng.hits = [hit(url)]
    response = server.ask("/search", **{"query": f"otters {site.port}"} | fields)
    assert [result["url"] for result in response["results"]] == [url]


@pytest.mark.parametrize(
    ("path", "fields", "said"),
    [
        ("/search", {}, "query: required"),
        ("/search", {"query": "   "}, "query: required"),
        ("/search", {"query": ["a"]}, "query: must be a valid string"),
        ("/search", {"query": "x" * 10_001}, "query: .*10000"),
        ("/search", {"query": "x", "topic": "sport"}, "topic: must be 'general', 'news' or 'finance'"),
        ("/search", {"query": "x", "max_results": -1}, "max_results: .*0"),
        ("/search", {"query": "x", "include_answer": "yes please"}, "include_answer: .*'advanced'"),
        ("/search", {"query": "x", "start_date": "2026-02-30"}, "start_date: "),
        (
            "/search",
            {"query": "x", "start_date": "2026-02-02", "end_date": "2026-02-01"},
            "end_date: .*before",
        ),
        ("/search", {"query": "x", "country": "Atlantis"}, "country: .*ISO"),
        ("/search", {"query": "x", "include_domains": ["/"]}, "include_domains: .*example.com"),
        ("/search", {"query": "x", "exclude_domains": "a.test;b.test"}, "exclude_domains: .*example.com"),
        ("/search", {"query": "x", "filter_by_language": True}, "needs language"),
        ("/search", {"query": "x", "exclude_domains": ["a.test," * 50] * 7}, "exclude_domains: .*300"),
        ("/extract", {"urls": [""] * 20_000}, "urls: .*too many"),
        ("/extract", {"urls": []}, "urls: .*1"),
        ("/extract", {"urls": [f"e.test/{n}" for n in range(21)]}, "urls: .*20"),
        ("/extract", {"urls": [{"url": "e.test"}]}, r"urls\[0\]"),
        ("/extract", {"urls": "e.test", "timeout": 0}, "timeout: "),
    ],
)
def test_a_bad_value_is_a_400_that_names_the_field_and_what_is_allowed(server, searxng, path, fields, said):
    assert re.search(said, error(server.post(path, **fields)))
    assert searxng.requests == []


@pytest.mark.parametrize(
    "body",
    [
        *(b"{", b"[]", b"null", b"\xff\xfe\xfd", b"[" * 100_000, b'{"query": ' + b"9" * 5000 + b"}"),
        *(rb'{"query": "\ud800"}', b'{"query": "x", "fetch_timeout": NaN}', rb'{"api_key": "\ud800"}'),
    ],
    ids=range(9),
)
def test_a_body_that_makes_no_sense_is_a_400(server, body):
    assert error(server.http.post("/search", content=body))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_is_read_as_any_tool_saves_it(server, site, encoding):
    body = json.dumps({"urls": site.add("/", article("Saved"))}, indent=2).replace("\n", "\r\n")
    response = server.http.post(f"{server.url}//extract/", content=body.encode(encoding))
    assert response.json()["results"][0]["title"] == "Saved"


def test_an_error_echoes_no_key_and_no_value(server):
    response = server.post("/search", query="x", api_key="tvly-secret", topic="y" * 5_000_000)
    assert len(error(response)) < 200
    assert "tvly-secret" not in response.text + server.log


@pytest.mark.parametrize("framing", ["Content-Length: 200000000", "Transfer-Encoding: chunked"])
def test_a_huge_body_is_refused_before_it_has_arrived(server, framing):
    with socket.create_connection(("127.0.0.1", server.port), timeout=20) as connection:
        connection.sendall(f"POST /search HTTP/1.1\r\nHost: localhost\r\n{framing}\r\n\r\n".encode())
        if "chunked" in framing:
            connection.sendall((b"100000\r\n" + b" " * 0x100000 + b"\r\n") * 10)
        assert connection.recv(4096).startswith(b"HTTP/1.1 413")


def test_a_wrong_path_or_method_gets_tavilys_error_shape(server):
    assert "/docs" in error(server.post("/v1/search"), 404)
    assert "POST" in error(server.http.get("/search"), 405)


def test_the_openapi_document_describes_each_route_and_resolves(server):
    response = server.http.get("/openapi.json")
    document = response.json()
    assert {"/search", "/extract", "/crawl", "/map", "/research", "/usage"} <= document["paths"].keys()
    assert (
        set(re.findall(r"#/components/schemas/([^\"]+)", response.text))
        <= document["components"]["schemas"].keys()
    )
