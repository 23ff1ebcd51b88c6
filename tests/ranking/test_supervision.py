"""Ranking's processes, frozen and inspected under a real server."""

import sys
from uuid import uuid4

import psutil
import pytest

from lagotto.ranking.models import ENGLISH, TINY
from tests.support.searxng import Searxng, hit
from tests.support.server import wait_for
from tests.support.site import article

SECRET = "hunter2-do-not-inherit"
SECRETS = dict.fromkeys(["anthropic_api_key", "aws_secret_access_key", "homebrew_github_api_token"], SECRET)
# The server as it is, but with a watchdog that takes one second to give up.
IMPATIENT = [
    sys.executable,
    "-c",
    "import runpy, lagotto.runtime.process as p; p.STALL_SECONDS = p.PING_AFTER_SECONDS = 1;"
    "runpy.run_module('lagotto.cli', run_name='__main__')",
]


@pytest.fixture
def ranking_server(serve, site, model_dir):
    with Searxng() as searxng:
        searxng.hits = [hit(site.add("/cats", article("Cats", "Cats purr when they are content. " * 9)))]
        yield lambda **settings: serve(
            **{"rerank": "auto", "model_dir": model_dir, "searxng_url": searxng.origin} | settings
        )


def search(server):
    return server.ask("/search", query=f"why do cats purr {uuid4().hex}", search_depth="advanced")


def ranking_processes(server):
    children = psutil.Process(server.process.pid).children()
    return [child for child in children if "lagotto.ranking" in " ".join(child.cmdline())]


def models(server):
    return server.http.get("/health").json()["models"]


def freeze(server):
    frozen = ranking_processes(server)
    assert frozen
    for process in frozen:
        process.suspend()
    return frozen


@pytest.mark.slow
def test_frozen_processes_cost_one_search_its_models_and_are_replaced(ranking_server):
    server = ranking_server(command=IMPATIENT)
    wait_for(lambda: not search(server).get("warnings"))
    frozen = freeze(server)

    caught = search(server)
    assert "Cats purr" in caught["results"][0]["content"]
    assert not any("time ran out" in warning for warning in caught.get("warnings", []))
    wait_for(lambda: not any(process.is_running() for process in frozen))
    assert "stopped answering" in server.log
    wait_for(lambda: not search(server).get("warnings"))
    assert models(server)[TINY.name] == models(server)[ENGLISH.name] == "loaded"


@pytest.mark.slow
def test_health_stops_saying_loaded_though_nobody_searches(ranking_server):
    server = ranking_server(command=IMPATIENT)
    wait_for(lambda: not search(server).get("warnings"))
    frozen = freeze(server)
    wait_for(lambda: models(server)[TINY.name] == "on disk")
    wait_for(lambda: not any(process.is_running() for process in frozen))


def test_no_child_holds_a_secret_and_only_the_download_may_reach_the_hub(ranking_server, hub):
    for_the_hub = {"hf_token": "for-the-hub", "no_proxy": "127.0.0.1", "ssl_cert_dir": "/certificates"}
    server = ranking_server(**SECRETS, **for_the_hub)
    search(server)
    for child in psutil.Process(server.process.pid).children():
        assert SECRET not in str(child.environ())
        assert not {"HF_TOKEN", "NO_PROXY", "DATA_DIR"} & set(child.environ())

    before = ranking_processes(server)
    hub.flowing.clear()
    server.ask("/search", query="猫")  # needs the one model that MODEL_DIR leaves out
    wait_for(lambda: hub.downloads)
    (download,) = set(ranking_processes(server)) - set(before)
    assert SECRET not in str(download.environ())
    assert {"HF_TOKEN", "NO_PROXY", "SSL_CERT_DIR"} <= set(download.environ())
