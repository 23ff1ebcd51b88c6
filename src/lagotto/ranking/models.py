"""The models: which they are, and where their files live."""

import os
from importlib.util import find_spec
from pathlib import Path

from msgspec import Struct

from lagotto.errors import LagottoError

CHECKPOINT_FILES = ("config.json", "tokenizer.json", "model.safetensors")
INSTALLED_FILES = ("tokenizer.json", "weights.bin", "model.onnx")
REVISION_FILE = "revision.txt"  # beside them, naming the checkpoint that they were made from


class ModelUnavailable(LagottoError):
    """Why a model cannot serve. The text continues the sentence "Ranked by words alone, because"."""


class RankingModel(Struct, frozen=True):
    """A model on the Hugging Face hub, at the revision to whose weights our scores are calibrated."""

    owner: str
    name: str
    revision: str
    megabytes: int  # to download
    batch_size: int  # texts in one request to the model process

    @property
    def repository(self) -> str:
        return f"{self.owner}/{self.name}"

    def folder(self, model_dir: Path | None) -> Path:
        """Where it is installed: in MODEL_DIR, or with None in the Hugging Face cache."""
        if model_dir:
            return model_dir.expanduser().absolute() / self.name
        from huggingface_hub import constants

        return Path(constants.HF_ASSETS_CACHE, "lagotto", "onnx", self.name)

    def is_installed(self, model_dir: Path | None) -> bool:
        folder = self.folder(model_dir)
        # Unlike `Path.is_file`, this does not raise for a folder that we may not read.
        if not all(os.path.isfile(folder / name) for name in INSTALLED_FILES):  # noqa: PTH113
            return False
        try:
            return (folder / REVISION_FILE).read_bytes().strip() == self.revision.encode()
        except OSError:
            return model_dir is not None  # the operator vouches for MODEL_DIR; the cache can be made anew

    def checkpoint(self) -> Path | None:
        """The downloaded files, if the Hugging Face cache has them all at our revision."""
        from huggingface_hub import constants

        folder = Path(
            constants.HF_HUB_CACHE, f"models--{self.owner}--{self.name}", "snapshots", self.revision
        )
        return folder if all(os.path.isfile(folder / name) for name in CHECKPOINT_FILES) else None  # noqa: PTH113


TINY = RankingModel(
    "cross-encoder",
    "ms-marco-TinyBERT-L2-v2",
    revision="81d1926f67cb8eee2c2be17ca9f793c7c3bd20cc",
    megabytes=18,
    batch_size=64,
)
ENGLISH = RankingModel(
    "cross-encoder",
    "ms-marco-MiniLM-L6-v2",
    revision="233902d25c440f23af6f7d6e94d2946bac0bee0a",
    megabytes=91,
    batch_size=4,
)
MULTILINGUAL = RankingModel(
    "cross-encoder",
    "mmarco-mMiniLMv2-L12-H384-v1",
    revision="1427fd652930e4ba29e8149678df786c240d8825",
    megabytes=488,
    batch_size=3,
)
# Cross-encoders know whether a text answers a question; this one knows what it is about.
TOPICAL = RankingModel(
    "sentence-transformers",
    "all-MiniLM-L6-v2",
    revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    megabytes=91,
    batch_size=12,
)
MODELS = (TINY, ENGLISH, TOPICAL, MULTILINGUAL)


def missing_runtime() -> ModelUnavailable | None:
    """Why no model can run in this installation, if that is so."""
    for package in ("onnxruntime", "onnx"):
        if find_spec(package) is None:
            return ModelUnavailable(
                f"{package} is not installed, and the ranking models need it",
                fix="reinstall Lagotto, or set RERANK=off on an Intel Mac, for which onnxruntime is not made",
            )
    return None
