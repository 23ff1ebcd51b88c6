import pytest

from lagotto.operations.accounts import Accounts, accounts
from lagotto.operations.accounts.named_keys import NamedKeys
from lagotto.settings import load_settings
from lagotto.store.stores import Stores


@pytest.fixture(params=["embedded", "shared"])
def back_end(request):
    """The settings of a laptop, then of a replica."""
    if request.param == "embedded":
        return {}
    redis, postgres = request.getfixturevalue("redis"), request.getfixturevalue("postgres")
    return {"redis_url": redis.url, "database_url": postgres.url}


class Deployment:
    """Makes the accounts of as many servers as a test needs, over one DATA_DIR."""

    def __init__(self, **settings):
        self.settings = settings
        self.opened = []

    async def server(self, exposed=False, **settings):
        stores = self._stores(**settings)
        server = Accounts(load_settings(**self.settings | settings), stores)
        self.opened.append(server)
        server.own_key = await server.open(exposed)
        return server

    def keys(self, **settings):
        return NamedKeys(self._stores(**settings).database)

    def _stores(self, **settings):
        self.opened.append(Stores(load_settings(**self.settings | settings)))
        return self.opened[-1]


@pytest.fixture
async def bare_deployment(tmp_path, monkeypatch):
    monkeypatch.setattr(accounts, "SYNC_SECONDS", 0.05)
    deployment = Deployment(data_dir=tmp_path)
    yield deployment
    for each in reversed(deployment.opened):
        await each.aclose()


@pytest.fixture
def deployment(back_end, bare_deployment):
    bare_deployment.settings |= back_end
    return bare_deployment
