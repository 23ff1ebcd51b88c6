import pytest

from lagotto.settings import load_settings
from lagotto.store.stores import Stores


@pytest.fixture
async def open_stores(tmp_path):
    """Each call stands for one more process over the same DATA_DIR."""
    opened = []

    def open_one(**settings):
        opened.append(Stores(load_settings(**{"data_dir": tmp_path, **settings})))
        return opened[-1]

    yield open_one
    for stores in opened:
        await stores.aclose()


@pytest.fixture(params=["embedded", "shared"])
def cache_settings(request):
    return {"redis_url": request.getfixturevalue("redis").url} if request.param == "shared" else {}


@pytest.fixture(params=["embedded", "shared"])
def database_settings(request):
    return {"database_url": request.getfixturevalue("postgres").url} if request.param == "shared" else {}
