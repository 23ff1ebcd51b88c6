"""Keys, limits and usage as callers and operators meet them: real servers, the CLI and Tavily's client."""

import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from tavily import TavilyClient
from tavily.errors import ForbiddenError

from tests.support.searxng import hit
from tests.support.server import COMMAND, environment, wait_for
from tests.support.site import article


def keys(*words, **settings):
    return subprocess.run(
        [*COMMAND, "keys", *words], env=environment(**settings), capture_output=True, text=True, timeout=60
    )


def usage(server, key, **headers):
    return server.http.get("/usage", headers={"Authorization": f"Bearer {key}", **headers}).json()["key"]


@pytest.mark.slow
def test_a_named_keys_life(serve, searxng, site, back_end, tmp_path):
    settings = {"data_dir": tmp_path, **back_end}
    server = serve(searxng_url=searxng.origin, **settings)
    searxng.hits = [hit(url := site.add("/confidential", article("Page")))]
    secret = keys("add", "ann", "--monthly-credits", "3", **settings).stdout.strip()
    wait_for(lambda: server.post("/logs").status_code == 401)

    client = TavilyClient(secret, api_base_url=server.url, project_id="alpha")
    found = client.search("confidential query", search_depth="advanced")
    assert client.feedback(request_id=found["request_id"], agent_score=1, used_ids=["a"])["success"]
    assert server.post("/search", secret, query="").status_code == 400  # a failure costs nothing
    call = {"name": "lagotto_search", "arguments": {"query": "confidential too"}}
    server.http.post(
        "/mcp",
        json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call},
        headers={"Authorization": f"Bearer {secret}", "Accept": "application/json"},
    ).raise_for_status()
    with pytest.raises(ForbiddenError, match="3 credits"):
        client.extract(url)
    assert usage(server, secret).items() >= {"usage": 3, "limit": 3, "search_usage": 3}.items()
    assert usage(server, secret, **{"X-Project-ID": "alpha"})["usage"] == 2
    [entry] = server.ask("/logs", key=secret, project_id="alpha")["logs"]
    assert (entry["request_id"], entry["depth"], entry["credits"]) == (found["request_id"], "advanced", 2)

    listing = keys("list", "--json", **settings).stdout
    assert [(row["name"], row["used"]) for row in json.loads(listing)] == [("ann", 3)]
    assert keys("revoke", "ann", **settings).returncode == 0
    wait_for(lambda: server.post("/logs", secret).status_code == 401)
    assert server.post("/logs").status_code == 401

    kept = (
        str([file.read_bytes() for file in tmp_path.glob("lagotto.db")]) + listing + server.log + str(entry)
    )
    assert secret not in kept
    assert "confidential" not in kept


@pytest.mark.slow
def test_the_keys_command_names_what_is_wrong(tmp_path):
    assert "keys add" in keys("list", data_dir=tmp_path).stdout
    added = json.loads(keys("add", "Åsa K.", "--rate-limit", "5/minute", "--json", data_dir=tmp_path).stdout)
    heading, row = keys("list", data_dir=tmp_path).stdout.splitlines()
    assert row.startswith("Åsa K.")
    assert row[heading.index("RATE LIMIT") :].startswith("5/minute")
    for words, code, cause in [
        (["add", "Åsa K."], 2, "exists"),
        (["add", "\x1b[2J"], 2, "letters"),
        (["add", "bob", "--rate-limit", "often"], 2, "100/minute"),
        (["add", "bob", "--monthly-credits", "-1"], 2, "credits"),
        (["revoke", added["key"] + "0"], 1, "keys list"),
    ]:
        ended = keys(*words, data_dir=tmp_path)
        [line] = ended.stderr.splitlines()
        assert (ended.returncode, ended.stdout, cause in line) == (code, "", True)
        assert added["key"] not in line


def test_sigterm_loses_no_usage_and_the_default_database_needs_no_heavy_library(serve, searxng, tmp_path):
    first = serve(searxng_url=searxng.origin, data_dir=tmp_path, pythonprofileimporttime=1)
    for _ in range(25):
        first.ask("/search", query="counted", search_depth="ultra-fast")
    first.stop()
    imported = {line.rpartition("|")[2].strip() for line in first.log.splitlines()}
    assert "sqlite3" in imported
    assert not imported & {"alembic", "psycopg", "redis"}
    assert usage(serve(data_dir=tmp_path), "any")["usage"] == 25


def test_replicas_share_the_cache_and_the_rate_limit_and_go_on_without_redis(serve, site, redis):
    one, other = (serve(redis_url=redis.url, rate_limit="4/hour", api_keys="ann,bob") for _ in range(2))
    url = site.add("/", article("Page"))
    one.ask("/extract", key="ann", urls=url)
    with redis.client() as client:
        wait_for(lambda: client.keys("lagotto:cache:*"))
    replies = [server.post("/extract", "ann", urls=url) for server in (other, one, other, one, other)]
    assert [reply.status_code for reply in replies] == [200, 200, 200, 429, 429]
    assert 800 < int(replies[-1].headers["Retry-After"]) <= 900
    assert len(site.hits("/")) == 1

    redis.kill()
    assert [one.post("/extract", "bob", urls=url).status_code for _ in range(5)] == [200] * 4 + [429]


def test_overload_gets_a_refusal_while_probes_are_still_answered(serve, site):
    server, go = serve(max_active_requests=1), threading.Event()
    url = site.add("/", lambda request: go.wait(30) and article("Held"))
    with ThreadPoolExecutor() as threads:
        working = threads.submit(server.post, "/extract", urls=url, timeout=60)
        wait_for(lambda: site.requests)
        waiting = threads.submit(server.post, "/extract", urls=url, timeout=60)
        wait_for(lambda: 'queue="requests"} 1' in server.http.get("/metrics").text)
        refused = server.post("/extract", urls=url)
        go.set()
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "2")
    assert "MAX_ACTIVE_REQUESTS" in refused.json()["detail"]["error"]
    assert [working.result().status_code, waiting.result().status_code] == [200, 200]
