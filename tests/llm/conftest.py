import pytest

from lagotto.llm import connect
from lagotto.settings import Settings
from tests.llm.server import KEY, ModelServer


@pytest.fixture
def server(monkeypatch):
    with ModelServer() as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        yield server


@pytest.fixture
async def model(server):
    opened = []

    def model(**settings):
        opened.append(connect(Settings(**settings)))
        return opened[-1]

    yield model
    for llm in opened:
        await llm.aclose()


@pytest.fixture(params=["claude", "compatible"])
def llm(request, model, server):
    if request.param == "claude":
        return model(anthropic_api_key=KEY)
    return model(answer_base_url=server.url, answer_api_key=KEY)
