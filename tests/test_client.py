import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from lagotto import AsyncLagotto, Lagotto
from lagotto.errors import BadRequest, LagottoError, SettingsError
from tests.support.searxng import hit
from tests.support.server import TEST_SETTINGS, environment, wait_for
from tests.support.site import article, drip, prose


@pytest.fixture
def home(site):
    site.add("/next", article("Next"))
    return site.add("/", article("Home", prose(1) + ' <a href="/next">Next</a>'))


def test_every_operation_works_in_process_and_closing_leaves_no_process(searxng, site, home):
    searxng.hits = [hit(home)]
    before = set(psutil.Process().children())
    with Lagotto(**TEST_SETTINGS | {"searxng_url": searxng.origin}) as client:
        assert client.search("home in process", max_results=1)["results"][0]["url"] == home
        assert client.extract([home])["results"][0]["title"] == "Home"
        assert [page["title"] for page in client.crawl(home)["results"]] == ["Home", "Next"]
        assert client.map(url=home)["results"] == [home, site.url("/next")]
        with pytest.raises(BadRequest, match="topic"):
            client.search("x", topic="sport")
    assert set(psutil.Process().children()) <= before
    with pytest.raises(LagottoError, match="closed"):
        client.extract(home)


def test_the_host_programs_own_settings_are_not_ours(monkeypatch, tmp_path, home):
    hosts = {
        "DATABASE_URL": "mysql://db/shop",
        "REDIS_URL": "cache:6379",
        "RENDER": "true",
        "WORKERS": "auto",
    }
    for name, value in hosts.items():
        monkeypatch.setenv(name, value)
    with Lagotto(allow_private_networks=True, data_dir=tmp_path) as client:
        assert client.extract(home)["results"][0]["title"] == "Home"
    monkeypatch.setenv("LAGOTTO_WORKERS", "auto")
    with pytest.raises(SettingsError, match="LAGOTTO_WORKERS"):
        Lagotto()


def test_the_async_client_serves_one_loop_after_another_and_can_be_cancelled(site, home):
    client = AsyncLagotto(**TEST_SETTINGS)
    assert asyncio.run(client.extract(home))["results"][0]["title"] == "Home"
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(client.extract(site.add("/drip", drip())), 1))
    wait_for(lambda: not site.active, 3)
    asyncio.run(client.close())


def test_a_plain_script_runs_once_ends_cleanly_and_keeps_its_cache(tmp_path, site, home):
    script = tmp_path / "script.py"
    script.write_text(
        "from lagotto import Lagotto\nclient = Lagotto()\n"
        f"print(client.extract({home!r})['results'][0]['title'])"
    )
    for _ in range(2):
        ended = subprocess.run(
            [sys.executable, script],
            env=environment(data_dir=tmp_path),
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert (ended.stdout, ended.stderr, ended.returncode) == ("Home\n", "", 0)
    assert len(site.requests) == 1


FORKING = """
import os, sys
from lagotto import Lagotto
from lagotto.errors import LagottoError

client = Lagotto()

def read():
    try:
        print(client.extract(sys.argv[1], max_age_hours=0)["results"][0]["title"], flush=True)
    except LagottoError as error:
        print("spawn" in str(error), flush=True)

for _ in range(2):
    if not os.fork():
        sys.exit(read())
    os.wait()
    read()
"""


def test_a_client_made_before_a_fork_works_and_one_used_before_it_says_why_not(home):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", FORKING, home]
    ended = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=60)
    assert (ended.stdout.split(), ended.stderr) == (["Home", "Home", "True", "Home"], "")


def test_closing_ends_another_threads_call_with_an_error(site):
    with ThreadPoolExecutor() as threads, Lagotto(**TEST_SETTINGS) as client:
        waiting = threads.submit(client.extract, site.add("/", drip()), timeout=60)
        wait_for(lambda: site.requests)
    with pytest.raises(LagottoError, match="closed"):
        waiting.result()


def test_a_misspelt_setting_is_named():
    with pytest.raises(SettingsError, match="searx_url"):
        Lagotto(searx_url="http://localhost")
