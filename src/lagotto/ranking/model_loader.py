"""Gets each model from wherever it is, the hub or the disk, into the model process."""

import asyncio
import logging
import os
import time
from functools import partial
from pathlib import Path

from msgspec import Struct

from lagotto.errors import Unavailable
from lagotto.ranking.model_requests import LoadModel
from lagotto.ranking.models import MODELS, ModelUnavailable, RankingModel
from lagotto.runtime.health import Health
from lagotto.runtime.process import ChildFailed, ChildProcess, ChildProgram, child_environment
from lagotto.runtime.tasks import TaskSet

log = logging.getLogger("lagotto.ranking")

MAX_MB = 4096  # for a process that converts or runs models: several times what the largest needs
_RETRY_SECONDS = 60  # after a model failed to install or load
_LOAD_SECONDS = 60
_WAIT_FOR_LOAD_SECONDS = 20  # counted from when the load began, not for each caller anew
_DOWNLOAD_SILENCE_SECONDS = 600
# Only a download gets these: they say where the hub and its cache are, and how to reach the hub.
_HUB_VARIABLES = (
    *("HF_*", "HUGGINGFACE_*_CACHE", "XDG_CACHE_HOME"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
)


class _LoadState(Struct):
    loaded_in: int | None = None  # the generation of the process that holds it
    loading: asyncio.Task[None] | None = None
    wait_until: float = 0  # callers wait for `loading` no longer than this
    download_percent: int | None = None
    failure: ModelUnavailable | None = None
    retry_at: float = 0


class ModelLoader:
    """Downloads and loads each model in the background at its first need, and knows how far each has come."""

    def __init__(self, process: ChildProcess, model_dir: Path | None, ca_file: Path | None) -> None:
        self._process = process
        self._model_dir = model_dir
        self._ca_file = ca_file
        self._states = {model: _LoadState() for model in MODELS}
        self._tasks = TaskSet()

    def is_loaded(self, model: RankingModel) -> bool:
        return self._states[model].loaded_in == self._process.generation

    def is_on_disk(self, model: RankingModel) -> bool:
        """Installed, or downloaded and only to be converted."""
        home = self.home(model)
        return model.is_installed(home) or (home is None and model.checkpoint() is not None)

    def home(self, model: RankingModel) -> Path | None:
        """MODEL_DIR, or None for the cache. A MODEL_DIR may leave a model out; one with none is a mistake."""
        if self._model_dir is None or model.is_installed(self._model_dir):
            return self._model_dir
        holds_others = any(other.is_installed(self._model_dir) for other in MODELS)
        return None if holds_others else self._model_dir

    def health(self, model: RankingModel) -> Health:
        state = self._states[model]
        if self.is_loaded(model):
            return Health(model.name, "ok", "loaded")
        if state.download_percent is not None:
            return Health(model.name, "warning", f"downloading: {state.download_percent}%")
        if state.failure:
            retry_in = max(0.0, state.retry_at - time.monotonic())
            return Health(model.name, "failed", f"failed: {state.failure}", state.failure.fix, retry_in)
        return Health(model.name, "unknown", "on disk" if self.is_on_disk(model) else "absent")

    def begin_loading(self, model: RankingModel) -> None:
        """Begin to load a model, or to download it, and return at once."""
        state = self._states[model]
        if self.is_loaded(model) or state.loading or time.monotonic() < state.retry_at:
            return
        state.failure = None
        if not self.is_on_disk(model):
            if reason := self._why_no_download(model):
                self._fail(model, reason)
                return
            state.download_percent = 0
            log.info("Downloading the ranking model %s (%d MB)", model.name, model.megabytes)
        state.wait_until = time.monotonic() + _WAIT_FOR_LOAD_SECONDS
        state.loading = self._tasks.spawn(self._install_and_load(model))

    async def wait_until_loaded(self, model: RankingModel) -> None:
        """Waits for a model that is on disk, but not for a download. Raises ModelUnavailable."""
        self.begin_loading(model)
        state = self._states[model]
        if state.download_percent is not None:
            raise ModelUnavailable(f"the model {model.name} is still downloading ({state.download_percent}%)")
        if loading := state.loading:
            await asyncio.wait([loading], timeout=max(0, state.wait_until - time.monotonic()))
            if not loading.done():
                raise ModelUnavailable(f"the model {model.name} is still loading")
        if state.failure:
            raise ModelUnavailable(state.failure.cause, fix=state.failure.fix)

    async def aclose(self) -> None:
        await self._tasks.aclose()

    def _why_no_download(self, model: RankingModel) -> ModelUnavailable | None:
        from huggingface_hub import constants

        if self.home(model):
            cause = f"MODEL_DIR does not hold {model.name}"
            return ModelUnavailable(cause, fix="fill it with `lagotto models --to DIR`")
        if constants.HF_HUB_OFFLINE:
            cause = f"{model.name} is not on disk and HF_HUB_OFFLINE is set"
            return ModelUnavailable(cause, fix="run `lagotto models` without it")
        return None

    async def _install_and_load(self, model: RankingModel) -> None:
        state = self._states[model]
        home = self.home(model)
        try:
            if not model.is_installed(home):
                await self._install(model)
                state.wait_until = time.monotonic() + _WAIT_FOR_LOAD_SECONDS
            await self._load(model, model.folder(home))
        except ModelUnavailable as reason:
            self._fail(model, reason)
        finally:
            state.loading = state.download_percent = None

    async def _install(self, model: RankingModel) -> None:
        """In a process of its own, which alone may reach the hub. Converting holds the GIL for seconds."""
        variables = child_environment(*_HUB_VARIABLES)
        if self._ca_file:
            variables["SSL_CERT_FILE"] = os.fspath(self._ca_file)
        program = ChildProgram(
            "the download process", "lagotto.ranking.install_worker", MAX_MB, variables=variables, quiet=True
        )
        installer = ChildProcess(program, on_progress=partial(self._note_progress, model))
        try:
            await installer.call(model.name, str, timeout=_DOWNLOAD_SILENCE_SECONDS)
        except Unavailable as error:
            raise ModelUnavailable(error.cause, fix=error.fix) from None
        except ChildFailed:
            cause = f"the installation of {model.name} stopped"
            raise ModelUnavailable(cause, fix="`lagotto models` shows why") from None
        finally:
            await installer.aclose()
        self._states[model].download_percent = None
        log.info("The ranking model %s is installed", model.name)

    def _note_progress(self, model: RankingModel, percent: int) -> None:
        state = self._states[model]
        before = state.download_percent or 0
        if percent > before:
            state.download_percent = percent
        if percent // 20 > before // 20:
            log.info("Downloading the ranking model %s: %d%%", model.name, percent)

    async def _load(self, model: RankingModel, folder: Path) -> None:
        generation = self._process.generation
        try:
            await self._process.call(LoadModel(model.name, str(folder)), list[float], timeout=_LOAD_SECONDS)
        except Unavailable as error:
            cause = f"{error} while loading {model.name}"
            raise ModelUnavailable(cause, fix="`lagotto models` installs it anew") from None
        except ChildFailed as failure:
            cause = f"{failure} while loading {model.name}"
            raise ModelUnavailable(
                cause, fix="if it recurs, run `lagotto models` or reinstall Lagotto"
            ) from None
        self._states[model].loaded_in = generation

    def _fail(self, model: RankingModel, reason: ModelUnavailable) -> None:
        log.warning("Ranking by words alone, because %s", reason)
        state = self._states[model]
        state.failure, state.retry_at = reason, time.monotonic() + _RETRY_SECONDS
