import pytest

from lagotto.ranking import Ranker
from lagotto.ranking.install import fetch_models
from lagotto.ranking.models import MODELS, RankingModel, missing_runtime
from lagotto.settings import Settings
from tests.ranking.hub import Hub, checkpoint
from tests.support.needs import need


@pytest.fixture(scope="session")
def onnx():
    need(not missing_runtime(), "needs onnx and onnxruntime")


@pytest.fixture(scope="package")
async def lexical():
    ranker = Ranker(Settings(rerank="off"))
    yield ranker
    await ranker.aclose()


@pytest.fixture(scope="package")
async def neural(onnx):
    need(all(model.is_installed(None) or model.checkpoint() for model in MODELS), "run `lagotto models`")
    ranker = Ranker(Settings())
    yield ranker
    await ranker.aclose()


@pytest.fixture(params=["lexical", "neural"])
def ranker(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
async def new_ranker():
    made = []

    def make(**settings):
        made.append(Ranker(Settings(**settings)))
        return made[-1]

    yield make
    for ranker in made:
        await ranker.aclose()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A loopback hub and an empty cache, for this process and those that it starts."""
    from huggingface_hub import constants

    with Hub() as hub:
        for name, value in {"HF_HUB_CACHE": tmp_path / "hub", "HF_ASSETS_CACHE": tmp_path / "assets"}.items():
            monkeypatch.setenv(name, str(value))
            monkeypatch.setattr(constants, name, str(value))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("HF_HUB_OFFLINE", "0")
        monkeypatch.setenv("HF_HOME", str(tmp_path))
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        yield hub


@pytest.fixture(scope="session")
def model_dir(tmp_path_factory, onnx):
    """The English models' names, each with the very small model."""
    source, folder = tmp_path_factory.mktemp("checkpoint"), tmp_path_factory.mktemp("models")
    for name, body in checkpoint().items():
        (source / name).write_bytes(body)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(RankingModel, "checkpoint", lambda _: source)
        fetch_models(folder, english=True)
    return folder
