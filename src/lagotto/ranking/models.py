"""The models: which they are, where their files live, and how they get there."""

import os
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec import Struct

from lagotto.errors import Unavailable

_CHECKPOINT = ("config.json", "tokenizer.json", "model.safetensors")
_INSTALLED = ("tokenizer.json", "weights.bin", "model.onnx")  # the last one marks a folder as complete


class RankingModel(Struct, frozen=True):
    owner: str
    name: str
    megabytes: int  # to download
    batch: int  # texts in one turn at the worker

    @property
    def repository(self) -> str:
        return f"{self.owner}/{self.name}"

    def folder(self, model_dir: Path | None) -> Path:
        if model_dir:
            return model_dir.expanduser().absolute() / self.name
        from huggingface_hub import constants

        return Path(constants.HF_ASSETS_CACHE, "lagotto", "onnx", self.name)

    def is_installed(self, model_dir: Path | None) -> bool:
        return all(os.path.isfile(self.folder(model_dir) / name) for name in _INSTALLED)  # noqa: PTH113

    def checkpoint(self) -> Path | None:
        """The downloaded files, if the Hugging Face cache has them all."""
        from huggingface_hub import constants

        snapshots = Path(constants.HF_HUB_CACHE).glob(f"models--{self.owner}--{self.name}/snapshots/*")
        return next((path for path in snapshots if all((path / f).is_file() for f in _CHECKPOINT)), None)


TINY = RankingModel("cross-encoder", "ms-marco-TinyBERT-L2-v2", megabytes=18, batch=64)
ENGLISH = RankingModel("cross-encoder", "ms-marco-MiniLM-L6-v2", megabytes=91, batch=4)
MULTILINGUAL = RankingModel("cross-encoder", "mmarco-mMiniLMv2-L12-H384-v1", megabytes=488, batch=3)
# Cross-encoders know whether a text answers a question; this one knows what it is about.
TOPICAL = RankingModel("sentence-transformers", "all-MiniLM-L6-v2", megabytes=91, batch=12)
MODELS = (TINY, ENGLISH, TOPICAL, MULTILINGUAL)


def fetch_models(to: Path | None = None, *, english: bool = False) -> list[Path]:
    """Install the models, or only the English ones, in the Hugging Face cache or for MODEL_DIR."""
    from rich.console import Console
    from rich.progress import Progress, TaskID

    def show(bar: TaskID, percent: int) -> None:
        bars.update(bar, completed=percent)

    folders = []
    with Progress(console=Console(stderr=True)) as bars:
        for model in MODELS:
            if not (english and model is MULTILINGUAL):
                bar = bars.add_task(f"{model.name} ({model.megabytes} MB)", total=100)
                folders.append(install(model, to, partial(show, bar)))
                show(bar, 100)
    return folders


def install(model: RankingModel, model_dir: Path | None, report: Callable[[int], None]) -> Path:
    """Download what is missing and convert it anew. A server that uses the folder is not disturbed."""
    from lagotto.ranking.convert import convert

    folder = model.folder(model_dir)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        checkpoint = model.checkpoint() or _download(model, report)
        with TemporaryDirectory(dir=folder) as scratch:
            convert(checkpoint, Path(scratch, "model.onnx"))
            shutil.copyfile(checkpoint / "tokenizer.json", Path(scratch, "tokenizer.json"))
            for name in _INSTALLED:
                Path(scratch, name).chmod(0o644)  # an image is often built by one user and run by another
                Path(scratch, name).replace(folder / name)
    except Unavailable:
        raise
    except OSError as error:
        raise Unavailable(f"{model.name} cannot be written to {folder}: {error.strerror}") from error
    except Exception as error:
        advice = f"remove it with `hf cache rm model/{model.repository}`"
        raise Unavailable(f"the download of {model.name} is damaged ({error}): {advice}") from error
    return folder


def _download(model: RankingModel, report: Callable[[int], None]) -> Path:
    from huggingface_hub import constants, hf_hub_download
    from tqdm import tqdm  # type: ignore[import-untyped]

    constants.HF_HUB_DISABLE_TELEMETRY = True

    class Bar(tqdm):  # type: ignore[misc]
        def display(self, *_: Any, **__: Any) -> None:
            if self.total:
                report(min(99, int(100 * self.n / self.total)))

    try:
        for name in _CHECKPOINT:
            path = hf_hub_download(
                model.repository, name, tqdm_class=Bar if name == _CHECKPOINT[-1] else None
            )
    except Exception as error:  # its text may hold a proxy's password, so only its kind is told
        reason = error.strerror if isinstance(error, OSError) and error.strerror else type(error).__name__
        raise Unavailable(
            f"{model.name} could not be downloaded from Hugging Face ({reason}). With no network, "
            "run `lagotto models --to DIR` elsewhere and set MODEL_DIR"
        ) from error
    return Path(path).parent
