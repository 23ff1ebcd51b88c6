"""Input that is too large, and a lot of ordinary input."""

import json
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support.server import COMMAND, environment
from tests.support.site import article, prose

# 400 MB of one letter, in Brotli.
BROTLI_BOMB = bytes.fromhex(
    "cfffff7f0024c2e2b14072effff9ffff0f8004401c1680eefd3fffffff01900088c302d0bdffe7ffff3f001200715800baf7"
    "fffcffff074002200e0b40f7fe9fffffff004800c46101e8defff3ffff1f000980382c00ddfb7ffeffff032001108705a07b"
    "ffcfffff7f002400e2b00074effff9ffff0f8004401c1680eefd3fffffff01900088c302d0bdffe7ffff3f001200715800ba"
    "f7fffcffff074002200e0b40f7fe9fffffff004800c46101e8defff3ffff1f000980382c00ddfb7ffeffff032001108705a0"
    "7bffcfffff7f002400e2b00074effff9ffff0f8004401c1680eefd3fffffff01900088c302d0bdffe7ffff3f001200715800"
    "baf7fffcffff074002200e0b40f7fe9fffffff004800c46101e8defff3ffff1f000980382c00ddfbfffc1fbc062001108705"
    "a0bb770d"
)


def resident(process):
    return sum(each.memory_info().rss for each in [process, *process.children()])


def test_a_brotli_bomb_stops_at_the_cap(serve, site):
    server = serve(fetch_max_bytes=1_000_000)
    server.ask("/extract", urls=site.add("/warm", article("Warm")))
    process = psutil.Process(server.process.pid)
    before = resident(process)
    url = site.add("/", BROTLI_BOMB, content_type="text/plain", headers={"Content-Encoding": "br"})
    response = server.ask("/extract", urls=url)
    assert response["results"][0]["raw_content"] == "a" * 1_000_000
    assert "truncated" in response["warnings"][0]
    assert resident(process) - before < 100_000_000


def test_a_huge_body_without_a_good_key_is_refused_unread(serve):
    server = serve(api_keys="right")
    for headers, status in [
        ("Content-Length: 200000000", 413),
        ("Content-Length: 200000000\r\nAuthorization: Bearer wrong", 401),
        ("Transfer-Encoding: chunked\r\nAuthorization: Bearer wrong", 401),
    ]:
        for path in ("/search", "/mcp"):
            with socket.create_connection(("127.0.0.1", server.port), timeout=20) as connection:
                connection.sendall(f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n\r\n".encode())
                answered = int(connection.recv(4096).split()[1])
            assert answered == (401 if path == "/mcp" else status)


@pytest.mark.parametrize(
    "body", ["<div>word</div>" * 50_000, "<div>word" * 50_000], ids=["side by side", "nested"]
)
def test_fifty_thousand_blocks_are_read_or_time_out(server, site, body):
    response = server.ask("/extract", urls=site.add("/", f"<html><body>{body}"), timeout=20)
    if response["results"]:
        assert "word" in response["results"][0]["raw_content"]
    else:
        assert "timeout" in response["failed_results"][0]["error"]


@pytest.mark.slow
def test_a_thousand_pages_use_every_worker_and_memory_levels_off(serve, site):
    server = serve(workers=2)
    process = psutil.Process(server.process.pid)
    site.add("/", lambda request: article(request.target, *[prose(request.target)] * 50))

    def read(number):
        return len(server.ask("/extract", urls=site.url(f"/?{number}"), timeout=60)["results"])

    with ThreadPoolExecutor(8) as threads:
        assert sum(threads.map(read, range(400))) == 400
        warm, written = resident(process), [each.io_counters().write_chars for each in process.children()]
        assert sum(threads.map(read, range(400, 1000))) == 600
    # Keeping either the body or the text of each page would add 15 MB.
    assert resident(process) - warm < 12_000_000
    replies = [
        each.io_counters().write_chars - n for each, n in zip(process.children(), written, strict=True)
    ]
    assert len(replies) == 2
    assert min(replies) > 0


def test_stdio_lists_its_tools_with_no_heavy_library(tmp_path):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    with (
        (tmp_path / "imports").open("w") as imports,
        subprocess.Popen(
            [*COMMAND, "mcp"],
            env=environment(pythonprofileimporttime=1, rerank="auto", data_dir=tmp_path),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=imports,
            text=True,
        ) as process,
    ):
        for message in [
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/list"},
        ]:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)
            reply = json.loads(process.stdout.readline()) if "id" in message else None
    assert reply["result"]["tools"]
    imported = {line.rpartition("|")[2].strip() for line in (tmp_path / "imports").read_text().splitlines()}
    assert "mcp" in imported
    assert not imported & {"onnxruntime", "dbos", "sqlalchemy", "anthropic", "openai", "playwright", "redis"}
