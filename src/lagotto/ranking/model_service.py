"""The models as a service: fetched and loaded at first need, and shared fairly between callers."""

import asyncio
import logging
import math
import os
import time
from collections import Counter
from pathlib import Path

from lagotto.context import RequestContext
from lagotto.metrics import QUEUE_DEPTH
from lagotto.ranking.models import MODELS, MULTILINGUAL, RankingModel
from lagotto.ranking.worker import ModelUnavailable, Worker, spawn, stop
from lagotto.runtime.health import Health, HealthState
from lagotto.runtime.scheduling import FairSemaphore
from lagotto.runtime.tasks import cancel_all

log = logging.getLogger("lagotto.ranking")

_QUESTION = "Which dog finds truffles?"
_ANSWER = "The Lagotto Romagnolo is a dog that is bred to find truffles in the woods of northern Italy."
_IRRELEVANT = "The invoice is due on the last working day of the month."
_RETRY_SECONDS = 60  # after a model failed to install or load
_CALLERS_FOR_A_THREAD = 8  # about a second of work


class ModelService:
    def __init__(self, threads: int, model_dir: Path | None, ca_file: Path | None) -> None:
        self._model_dir = model_dir
        self._trust = {"SSL_CERT_FILE": os.fspath(ca_file)} if ca_file else {}
        self._worker = Worker(threads)
        self._slots = FairSemaphore(threads)
        self._callers: Counter[str] = Counter()
        self._folders: dict[RankingModel, Path] = {}
        self._loading: dict[RankingModel, asyncio.Task[None]] = {}
        self._percent: dict[RankingModel, int] = {}  # of downloads under way
        self._failures: dict[RankingModel, tuple[str, float]] = {}  # the reason, and when to try again

    def is_overloaded_for(self, context: RequestContext) -> bool:
        is_new = context.id not in self._callers
        return is_new and len(self._callers) >= _CALLERS_FOR_A_THREAD * self._slots.size

    def state(self, model: RankingModel) -> str:
        if self._is_loaded(model):
            return "loaded"
        if model in self._percent:
            return f"downloading: {self._percent[model]}%"
        if model in self._failures:
            return f"failed: {self._failures[model][0]}"
        home = self._home(model)
        on_disk = model.is_installed(home) or (not home and model.checkpoint())
        return "on disk" if on_disk else "absent"

    def prepare(self, *models: RankingModel) -> None:
        """Begin to load these models, or to download them, and return at once."""
        for model in models:
            _, retry_at = self._failures.get(model, ("", 0))
            if self._is_loaded(model) or model in self._loading or time.monotonic() < retry_at:
                continue
            self._failures.pop(model, None)
            if self.state(model) == "absent":
                if reason := self._why_no_download(model):
                    self._fail(model, reason)
                    continue
                self._percent[model] = 0
                log.info("Downloading the ranking model %s (%d MB)", model.name, model.megabytes)
            self._loading[model] = asyncio.create_task(self._load(model))

    async def compare(
        self, model: RankingModel, query: str, texts: list[str], context: RequestContext
    ) -> list[float]:
        """Waits for a model that is on disk, but not for a download. Raises NoModel."""
        caller = Counter([context.id])
        self._callers += caller
        try:
            await self._await_loaded(model)
            return await self._share_out(model, query, texts, context)
        finally:
            self._callers -= caller

    async def check(self, model: RankingModel, context: RequestContext) -> Health:
        from huggingface_hub import constants

        name = f"model {model.name}"
        if self.state(model) != "absent":
            try:
                answer, aside = await self.compare(model, _QUESTION, [_ANSWER, _IRRELEVANT], context)
            except ModelUnavailable as error:
                return Health(name, "failed", str(error), "run `lagotto models`")
            if not answer > aside:
                return Health(
                    name, "failed", "it loads, but its scores make no sense", "run `lagotto models`"
                )
            return Health(name, "ok", "loads and ranks")
        if self._home(model):
            return Health(
                name, "failed", "MODEL_DIR holds no model", "fill it with `lagotto models --to DIR`"
            )
        if not constants.HF_HUB_OFFLINE:
            fix = f"`lagotto models` fetches it now ({model.megabytes} MB)"
            return Health(name, "off", "downloaded at first need", fix)
        state: HealthState = "off" if model is MULTILINGUAL else "failed"
        return Health(
            name, state, "not on disk, and HF_HUB_OFFLINE is set", "run `lagotto models` without it"
        )

    async def aclose(self) -> None:
        loading = list(self._loading.values())
        cancel_all(loading)
        await asyncio.gather(*loading, return_exceptions=True)
        await self._worker.aclose()

    async def _await_loaded(self, model: RankingModel) -> None:
        self.prepare(model)
        if model in self._percent:
            raise ModelUnavailable(f"the model {model.name} is still downloading ({self._percent[model]}%)")
        if model in self._loading:
            await asyncio.wait([self._loading[model]])
        if model in self._failures:
            raise ModelUnavailable(self._failures[model][0])

    async def _share_out(
        self, model: RankingModel, query: str, texts: list[str], context: RequestContext
    ) -> list[float]:
        size = min(model.batch, math.ceil(len(texts) / self._slots.size)) or 1
        batches = [texts[at : at + size] for at in range(0, len(texts), size)]
        jobs = [asyncio.create_task(self._run(model, query, batch, context)) for batch in batches]
        try:
            return [score for job in jobs for score in await job]
        finally:
            cancel_all(jobs)

    async def _run(
        self, model: RankingModel, query: str, texts: list[str], context: RequestContext
    ) -> list[float]:
        with QUEUE_DEPTH.labels("rank").track_inprogress():
            await self._slots.acquire(context.id, context.priority)
        try:
            reply = await self._worker.send(self._folders[model], query, texts)
        except BaseException:
            self._slots.release()
            raise
        # The thread stays busy even if this caller leaves, so the turn ends with the reply.
        reply.add_done_callback(lambda _: self._slots.release())
        return await asyncio.shield(reply)

    def _is_loaded(self, model: RankingModel) -> bool:
        return self._folders.get(model) in self._worker.loaded

    def _home(self, model: RankingModel) -> Path | None:
        """MODEL_DIR, or None for the cache. A MODEL_DIR may leave a model out; one with none is a mistake."""
        held = [other for other in MODELS if self._model_dir and other.is_installed(self._model_dir)]
        return self._model_dir if model in held or not held else None

    def _why_no_download(self, model: RankingModel) -> str | None:
        from huggingface_hub import constants

        if self._home(model):
            return f"MODEL_DIR does not hold {model.name}: fill it with `lagotto models --to DIR`"
        if constants.HF_HUB_OFFLINE:
            return f"{model.name} is not on disk and HF_HUB_OFFLINE is set: run `lagotto models` without it"
        return None

    async def _load(self, model: RankingModel) -> None:
        home = self._home(model)
        folder = self._folders[model] = model.folder(home)
        try:
            if not model.is_installed(home):
                await self._install(model)
            try:
                await asyncio.shield(await self._worker.send(folder, "", []))
            except ModelUnavailable as error:
                raise ModelUnavailable(
                    f"{error} while loading {model.name}: `lagotto models` installs it anew"
                ) from None
            self._worker.loaded.add(folder)
        except ModelUnavailable as error:
            self._fail(model, str(error))
        finally:
            del self._loading[model]

    async def _install(self, model: RankingModel) -> None:
        reason = f"the installation of {model.name} stopped: `lagotto models` shows why"
        process = None
        try:
            process = await spawn("install", model.name, **self._trust)
            assert process.stdout
            async for line in process.stdout:
                if not line.strip().isdigit():
                    reason = line.decode().strip()
                elif (percent := int(line)) > (before := self._percent.get(model, 0)):
                    self._percent[model] = percent
                    if percent // 20 > before // 20:
                        log.info("Downloading the ranking model %s: %d%%", model.name, percent)
            if await process.wait():
                raise ModelUnavailable(reason)
            log.info("The ranking model %s is installed", model.name)
        finally:
            self._percent.pop(model, None)
            if process:
                await stop(process)

    def _fail(self, model: RankingModel, reason: str) -> None:
        log.warning("Ranking by words alone, because %s", reason)
        self._failures[model] = reason, time.monotonic() + _RETRY_SECONDS
