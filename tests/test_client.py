import asyncio
import subprocess
import sys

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


def test_a_misspelt_setting_is_named():
    with pytest.raises(SettingsError, match="searx_url"):
        Lagotto(searx_url="http://localhost")
