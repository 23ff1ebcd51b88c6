"""How a model gets onto the disk: downloaded from Hugging Face, and converted."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lagotto.errors import Unavailable
from lagotto.ranking.models import (
    CHECKPOINT_FILES,
    INSTALLED_FILES,
    MODELS,
    MULTILINGUAL,
    REVISION_FILE,
    RankingModel,
    missing_runtime,
)

ReportProgress = Callable[[int], None]  # takes a percentage


def fetch_models(to: Path | None = None, *, english: bool = False) -> list[Path]:
    """Install the models, or only the English ones, in the Hugging Face cache or for MODEL_DIR."""
    from rich.console import Console
    from rich.progress import Progress, TaskID

    if reason := missing_runtime():
        raise Unavailable(f"Lagotto ranks by words alone, because {reason.cause}", fix=reason.fix)

    def show(bar: TaskID, percent: int) -> None:
        bars.update(bar, completed=percent)

    folders = []
    with Progress(console=Console(stderr=True)) as bars:
        for model in MODELS:
            if english and model is MULTILINGUAL:
                continue
            bar = bars.add_task(f"{model.name} ({model.megabytes} MB)", total=100)
            folders.append(install(model, to, partial(show, bar)))
            show(bar, 100)
    return folders


def install(model: RankingModel, model_dir: Path | None, report: ReportProgress) -> Path:
    """Download what is missing and convert it anew. A server that uses the folder is not disturbed."""
    folder = model.folder(model_dir)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        checkpoint = model.checkpoint() or _download(model, report)
        _convert_into(folder, checkpoint, model.revision)
    except Unavailable:
        raise
    except OSError as error:
        raise Unavailable(f"{model.name} cannot be written to {folder} ({error.strerror})") from error
    except MemoryError as error:
        raise Unavailable(f"there is too little memory to convert {model.name}") from error
    except ImportError as error:
        raise Unavailable(f"{error.name} cannot be imported", fix="reinstall Lagotto") from error
    except Exception as error:
        cause = f"the download of {model.name} is damaged ({' '.join(str(error).split())})"
        raise Unavailable(cause, fix=f"remove it with `hf cache rm model/{model.repository}`") from error
    return folder


def _convert_into(folder: Path, checkpoint: Path, revision: str) -> None:
    from lagotto.ranking.convert import convert

    with TemporaryDirectory(dir=folder) as scratch:
        convert(checkpoint, Path(scratch, "model.onnx"))
        shutil.copyfile(checkpoint / "tokenizer.json", Path(scratch, "tokenizer.json"))
        Path(scratch, REVISION_FILE).write_text(f"{revision}\n")
        for name in (*INSTALLED_FILES, REVISION_FILE):  # the revision last, when it has become true
            Path(scratch, name).chmod(0o644)  # an image is often built by one user and run by another
            Path(scratch, name).replace(folder / name)


def _download(model: RankingModel, report: ReportProgress) -> Path:
    from huggingface_hub import constants, hf_hub_download
    from tqdm import tqdm  # type: ignore[import-untyped]

    constants.HF_HUB_DISABLE_TELEMETRY = True

    class ProgressReporter(tqdm):  # type: ignore[misc]
        """A progress bar that reports its percentage, and draws nothing."""

        def display(self, *_: Any, **__: Any) -> None:
            if self.total:
                report(min(99, int(100 * self.n / self.total)))

    *small_files, weights = CHECKPOINT_FILES
    try:
        for name in small_files:
            hf_hub_download(model.repository, name, revision=model.revision)
        hf_hub_download(model.repository, weights, revision=model.revision, tqdm_class=ProgressReporter)
    except Exception as error:  # its text may hold a proxy's password, so only its kind is told
        reason = error.strerror if isinstance(error, OSError) and error.strerror else type(error).__name__
        raise _not_downloaded(model, reason) from error
    checkpoint = model.checkpoint()
    if checkpoint is None:
        raise _not_downloaded(model, f"the hub served another revision than {model.revision[:7]}")
    return checkpoint


def _not_downloaded(model: RankingModel, reason: str) -> Unavailable:
    return Unavailable(
        f"{model.name} could not be downloaded from Hugging Face ({reason})",
        fix="with no network, run `lagotto models --to DIR` elsewhere and set MODEL_DIR",
    )
