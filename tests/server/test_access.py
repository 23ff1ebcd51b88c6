import json

import pytest

from tests.support.server import Server


@pytest.fixture(scope="module")
def locked():
    with Server(api_keys="first-key, second-key", mcp_allowed_hosts="search:*") as server:
        yield server


def search(server, headers=None, **fields):
    return server.http.post("/search", json={"query": "x", "max_results": 0, **fields}, headers=headers)


def test_a_key_comes_as_a_header_or_in_the_body(locked):
    assert search(locked, {"Authorization": "Bearer first-key"}).status_code == 200
    assert search(locked, {"Authorization": "bearer  second-key"}).status_code == 200
    assert search(locked, api_key="second-key").status_code == 200


@pytest.mark.parametrize("key", [None, "", "first", "first-key2", "ключ", "\ud800", 7, ["first-key"]])
def test_any_other_key_is_a_401(locked, key):
    body = f'{{"query": "x", "api_key": {json.dumps(key)}}}'
    response = locked.http.post("/search", content=body)
    assert response.status_code == 401
    assert response.json()["detail"]["error"].startswith("Unauthorized: missing or invalid API key.")


def test_a_keyless_server_takes_any_key(server):
    assert search(server, {"Authorization": "Bearer tvly-anything"}).status_code == 200


def test_a_web_page_cannot_use_a_keyless_server(server):
    rebound = search(server, {"Host": "evil.test:8000", "Origin": "http://evil.test:8000"})
    assert rebound.status_code == 421
    assert "MCP_ALLOWED_HOSTS" in rebound.json()["detail"]["error"]
    for origin in ("https://evil.test", "null", "http://localhost.evil.test"):
        assert search(server, {"Origin": origin}).status_code == 403
    assert search(server, {"Host": "localhost", "Origin": server.url}).status_code == 200


def test_with_keys_rest_answers_to_any_name_and_mcp_to_the_listed_ones(locked):
    def ping(host):
        headers = {"Authorization": "Bearer first-key", "Host": host}
        return locked.http.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "ping"}, headers=headers)

    assert search(locked, {"Authorization": "Bearer first-key", "Host": "api.test"}).status_code == 200
    assert [ping(host).status_code for host in ("search:8000", "search", "api.test")] == [200, 200, 421]


@pytest.mark.parametrize("name", ["api_key", "tavilyApiKey"])
def test_mcp_takes_a_key_in_the_url_and_never_logs_it(locked, name):
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    assert locked.http.post(f"/mcp/?{name}=first-key", json=ping).status_code == 200
    assert locked.http.post(f"/mcp?{name}=wrong-key", json=ping).status_code == 401
    assert "/mcp" in locked.log
    assert "-key" not in locked.log


def test_health_shows_details_only_to_those_who_may_use_the_server(locked):
    assert "sources" not in locked.http.get("/health").json()
    assert "sources" in locked.http.get("/health", headers={"Authorization": "Bearer first-key"}).json()
