import os

import pytest

from lagotto.settings import Settings


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    """Keep the developer's settings, `.env` and data out of the tests, and the tests off the network."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [*Settings.model_fields, "http_proxy", "https_proxy", "all_proxy"]:
            patch.delenv(name.upper(), raising=False)
            patch.delenv(name, raising=False)
        home = tmp_path_factory.mktemp("home")
        patch.chdir(home)
        patch.setenv("DATA_DIR", os.fspath(home))
        patch.setenv("HF_HUB_OFFLINE", "1")
        yield
