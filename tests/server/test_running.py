import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.support.searxng import hit
from tests.support.server import COMMAND, environment, wait_for
from tests.support.site import article, drip


def test_each_request_logs_one_line_with_its_id_and_nothing_that_it_sent(server, site):
    response = server.post("/extract", urls=site.add("/confidential", article("Page")))
    request_id = response.json()["request_id"]
    (line,) = wait_for(lambda: [json.loads(line) for line in server.log.splitlines() if request_id in line])
    assert (line["route"], line["status"]) == ("/extract", 200)
    assert response.headers["x-request-id"] == request_id
    assert "fetch;dur=" in response.headers["server-timing"]
    assert "confidential" not in server.log


def test_metrics_show_stages_cache_engines_and_queues(server, searxng, site):
    searxng.hits = [hit(site.add("/", article("Page")))]
    for _ in range(2):
        server.ask("/search", query="measured search")
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    samples = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    for stage in ("engine", "fetch", "read", "rank"):
        assert samples["lagotto_stage_seconds_count", stage] >= 1
    assert samples["lagotto_cache_lookups_total", "ranked", "hit"] >= 1
    assert samples["lagotto_request_seconds_count", "/search", "200"] >= 2
    assert samples["lagotto_engine_up", "searxng"] == 1
    assert samples["lagotto_queue_depth", "read"] == 0


def test_a_server_whose_source_is_down_is_alive_but_not_ready(serve, server):
    assert server.http.get("/ready").status_code == 200
    cut_off = serve()
    assert (cut_off.http.get("/health").status_code, cut_off.http.get("/ready").status_code) == (200, 503)


def test_sigterm_lets_requests_finish_and_leaves_nothing_behind(serve, site):
    server = serve()
    with ThreadPoolExecutor() as threads:
        slow = threads.submit(server.ask, "/extract", urls=site.add("/", article("Slow"), delay=1.5))
        wait_for(lambda: site.requests)
        children = psutil.Process(server.process.pid).children()
        server.process.terminate()
    assert slow.result()["results"][0]["title"] == "Slow"
    assert server.process.wait(20) == 0
    assert children
    assert not any(child.is_running() for child in children)


def listens(server):
    return any(
        c.status == "LISTEN" and c.laddr.port == server.port
        for c in psutil.Process(server.process.pid).net_connections()
    )


def test_a_request_cut_off_by_a_forced_stop_hears_why(serve, site):
    server = serve()
    with ThreadPoolExecutor() as threads:
        cut_off = threads.submit(server.post, "/extract", urls=site.add("/", drip()), timeout=60)
        wait_for(lambda: site.requests)
        server.process.terminate()
        wait_for(lambda: not listens(server))
        server.process.send_signal(signal.SIGINT)
    assert cut_off.result().status_code == 503
    assert "shutting down" in cut_off.result().json()["detail"]["error"]


def test_the_port_may_come_before_the_command(site):
    command = [*COMMAND, "--port", str(site.port), "serve"]
    ended = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=60)
    assert f":{site.port}" in ended.stderr


def test_a_taken_port_is_one_line(site):
    ended = subprocess.run(
        [*COMMAND, "--port", str(site.port)], env=environment(), capture_output=True, text=True, timeout=60
    )
    assert ended.returncode == 2
    (line,) = ended.stderr.splitlines()
    assert "--port" in line


def test_a_server_that_only_extracts_loads_no_heavy_library(serve, site):
    server = serve(pythonprofileimporttime=1, rerank="auto")
    server.ask("/extract", urls=site.add("/", article("Page")))
    imported = {line.rpartition("|")[2].strip() for line in server.log.splitlines()}
    assert "starlette" in imported
    heavy = {"mcp", "onnxruntime", "dbos", "alembic", "anthropic", "openai", "playwright", "trafilatura"}
    assert not imported & {*heavy, "redis", "pypdfium2"}
