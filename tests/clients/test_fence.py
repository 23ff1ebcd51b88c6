"""The fence itself, with a site of our own on another loopback address standing for the outside."""

import sys

import pytest
import requests

from tests.support.needs import need
from tests.support.site import Site


@pytest.fixture
def outside():
    need(sys.platform == "linux", "needs a second loopback address")
    with Site("127.0.0.2") as site:
        yield site
    assert site.requests == []


def test_a_client_in_this_process_is_stopped_and_noted(world, outside):
    with pytest.raises(requests.ConnectionError):
        requests.get(outside.url())
    assert world.escapes() == ["127.0.0.2"]


def test_a_python_program_is_stopped_and_noted(world, outside):
    script = f"import asyncio; asyncio.run(asyncio.open_connection('127.0.0.2', {outside.port}))"
    assert world.run(sys.executable, "-c", script).returncode
    assert world.escapes() == ["127.0.0.2"]


@pytest.mark.parametrize("call", ["fetch", "(await import('axios')).default.get"])
def test_a_node_program_is_stopped_and_noted(world, outside, call):
    assert world.run_node(f"await {call}('{outside.url()}')").returncode
    assert world.escapes() == ["127.0.0.2"]
